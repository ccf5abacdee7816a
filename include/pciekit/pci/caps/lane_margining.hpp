// Lane Margining at the Receiver (PCIe Base 7.7.10).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/express_of.hpp>

namespace pciekit {

struct LaneMargining : ExtendedCapability<0x0027> {
  static constexpr std::string_view name = "lane_margining";
  static constexpr std::string_view title = "Lane Margining at the Receiver";
};

PCIEKIT_REGISTER(LaneMarginingPortCapabilities, LaneMargining, 0x04, std::uint16_t) {
  PCIEKIT_FIELD(uses_driver, 0, 0, ro, bool);
};

PCIEKIT_REGISTER(LaneMarginingPortStatus, LaneMargining, 0x06, std::uint16_t) {
  PCIEKIT_FIELD(ready, 0, 0, ro, bool);
  PCIEKIT_FIELD(software_ready, 1, 1, ro, bool);
};

/// A write is a command to a receiver. The initial value spells "no command".
PCIEKIT_REGISTER(LaneMarginingControl, LaneMargining, 0x08, std::uint16_t, .stride = 4,
                 .reset_by = Reset::conventional, .restore = false) {
  PCIEKIT_FIELD(receiver, 2, 0, rw, unsigned);
  PCIEKIT_FIELD(type, 5, 3, rw, unsigned, .init = 7);
  PCIEKIT_FIELD(payload, 15, 8, rw, Hex, .init = 0x9c);

  static unsigned elements(const auto& block) { return detail::lane_count(block); }
};

PCIEKIT_REGISTER(LaneMarginingStatus, LaneMargining, 0x0a, std::uint16_t, .stride = 4) {
  PCIEKIT_FIELD(receiver, 2, 0, ro, unsigned);
  PCIEKIT_FIELD(type, 5, 3, ro, unsigned);
  PCIEKIT_FIELD(payload, 15, 8, ro, Hex);

  static unsigned elements(const auto& block) { return detail::lane_count(block); }
};

}  // namespace pciekit
