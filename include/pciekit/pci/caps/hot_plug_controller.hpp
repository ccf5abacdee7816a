// The Standard Hot-Plug Controller (SHPC 1.0): a window on registers that also lie in BAR 0.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct HotPlugController : StandardCapability<0x0c> {
  static constexpr std::string_view name = "hot_plug_controller";
  static constexpr std::string_view title = "Standard Hot-Plug Controller";
};

PCIEKIT_REGISTER(HotPlugControllerSelect, HotPlugController, 0x02, std::uint8_t, .restore = false) {
  PCIEKIT_FIELD(dword, 7, 0, rw, unsigned);
};

/// The selected dword, which may hold a command or RW1C bits.
PCIEKIT_REGISTER(HotPlugControllerData, HotPlugController, 0x04, std::uint32_t, .restore = false) {
  PCIEKIT_FIELD(value, 31, 0, rw, Hex);
};

}  // namespace pciekit
