// Alternative Routing-ID Interpretation (PCIe Base 7.8.8).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct Ari : ExtendedCapability<0x000e> {
  static constexpr std::string_view name = "ari";
  static constexpr std::string_view title = "Alternative Routing-ID Interpretation";
};

PCIEKIT_REGISTER(AriCapability, Ari, 0x04, std::uint16_t) {
  PCIEKIT_FIELD(mfvc_function_groups, 0, 0, ro, bool);
  PCIEKIT_FIELD(acs_function_groups, 1, 1, ro, bool);
  PCIEKIT_FIELD(next_function, 15, 8, ro, unsigned);
};

PCIEKIT_REGISTER(AriControl, Ari, 0x06, std::uint16_t) {
  PCIEKIT_FIELD(mfvc_function_groups, 0, 0, rw, bool);
  PCIEKIT_FIELD(acs_function_groups, 1, 1, rw, bool);
  PCIEKIT_FIELD(function_group, 6, 4, rw, unsigned);
};

}  // namespace pciekit
