// CompactPCI Hot Swap (PICMG 2.1).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct HotSwap : StandardCapability<0x06> {
  static constexpr std::string_view name = "hot_swap";
  static constexpr std::string_view title = "CompactPCI Hot Swap";
};

PCIEKIT_REGISTER(HotSwapControl, HotSwap, 0x02, std::uint8_t) {
  PCIEKIT_FIELD(device_hiding_arm, 0, 0, rw, bool);
  PCIEKIT_FIELD(enum_mask, 1, 1, rw, bool);
  PCIEKIT_FIELD(pending, 2, 2, ro, bool);
  PCIEKIT_FIELD(led, 3, 3, rw, bool);
  PCIEKIT_FIELD(programming_interface, 5, 4, ro, unsigned);
  PCIEKIT_FIELD(extraction, 6, 6, rw1c, bool);
  PCIEKIT_FIELD(insertion, 7, 7, rw1c, bool);
};

}  // namespace pciekit
