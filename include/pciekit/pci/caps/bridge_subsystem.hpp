// The subsystem IDs of a bridge, whose header has no room for them (PCIe Base 7.9.23).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct BridgeSubsystem : StandardCapability<0x0d> {
  static constexpr std::string_view name = "bridge_subsystem";
  static constexpr std::string_view title = "Bridge Subsystem ID";
};

PCIEKIT_REGISTER(BridgeSubsystemId, BridgeSubsystem, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(vendor, 15, 0, ro, Hex);
  PCIEKIT_FIELD(device, 31, 16, ro, Hex);
};

}  // namespace pciekit
