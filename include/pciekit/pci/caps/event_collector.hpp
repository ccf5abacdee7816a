// Root Complex Event Collector Endpoint Association (PCIe Base 7.9.10).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct EventCollector : ExtendedCapability<0x0007> {
  static constexpr std::string_view name = "event_collector";
  static constexpr std::string_view title = "Root Complex Event Collector Association";
};

/// A bit for each device number on the collector's own bus.
PCIEKIT_REGISTER(EventCollectorAssociation, EventCollector, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(devices, 31, 0, ro, Hex);
};

PCIEKIT_REGISTER(EventCollectorBusNumbers, EventCollector, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(next, 15, 8, ro, Hex);
  PCIEKIT_FIELD(last, 23, 16, ro, Hex);

  static bool exists(const auto& block) { return capability_version(block) >= 2; }
};

}  // namespace pciekit
