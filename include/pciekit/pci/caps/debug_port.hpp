// Debug Port (EHCI 1.0, appendix C).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct DebugPort : StandardCapability<0x0a> {
  static constexpr std::string_view name = "debug_port";
  static constexpr std::string_view title = "Debug Port";
};

PCIEKIT_REGISTER(DebugPortLocation, DebugPort, 0x02, std::uint16_t) {
  PCIEKIT_FIELD(offset, 12, 0, ro, Hex);
  PCIEKIT_FIELD(bar, 15, 13, ro, unsigned);  ///< Counted from 1.
};

}  // namespace pciekit
