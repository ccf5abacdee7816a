// Process Address Space ID (PCIe Base 7.8.9).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct Pasid : ExtendedCapability<0x001b> {
  static constexpr std::string_view name = "pasid";
  static constexpr std::string_view title = "Process Address Space ID";
};

PCIEKIT_REGISTER(PasidCapability, Pasid, 0x04, std::uint16_t) {
  PCIEKIT_FIELD(execute_permission, 1, 1, ro, bool);
  PCIEKIT_FIELD(privileged_mode, 2, 2, ro, bool);
  PCIEKIT_FIELD(max_width, 12, 8, ro, unsigned);  ///< In bits.
};

PCIEKIT_REGISTER(PasidControl, Pasid, 0x06, std::uint16_t) {
  PCIEKIT_FIELD(enable, 0, 0, rw, bool);
  PCIEKIT_FIELD(execute_permission, 1, 1, rw, bool);
  PCIEKIT_FIELD(privileged_mode, 2, 2, rw, bool);
};

}  // namespace pciekit
