// Root Complex Register Block Header (PCIe Base 7.9.7).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct Rcrb : ExtendedCapability<0x000a> {
  static constexpr std::string_view name = "rcrb";
  static constexpr std::string_view title = "Root Complex Register Block Header";
};

PCIEKIT_REGISTER(RcrbId, Rcrb, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(vendor, 15, 0, ro, Hex);
  PCIEKIT_FIELD(device, 31, 16, ro, Hex);
};

PCIEKIT_REGISTER(RcrbCapabilities, Rcrb, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(retry_status_visibility, 0, 0, ro, bool);
};

PCIEKIT_REGISTER(RcrbControl, Rcrb, 0x0c, std::uint32_t) {
  PCIEKIT_FIELD(retry_status_visibility, 0, 0, rw, bool);
};

}  // namespace pciekit
