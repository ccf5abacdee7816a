// Serial ATA: where the Index-Data Pair lies (AHCI 1.3).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct Sata : StandardCapability<0x12> {
  static constexpr std::string_view name = "sata";
  static constexpr std::string_view title = "Serial ATA";
};

enum class SataPlace : std::uint8_t {
  bar_0 = 4,
  bar_1,
  bar_2,
  bar_3,
  bar_4,
  bar_5,
  config_space = 15
};
constexpr std::string_view to_string(SataPlace place) {
  if (place == SataPlace::config_space) return "config space";
  return label(place, {"", "", "", "", "BAR 0", "BAR 1", "BAR 2", "BAR 3", "BAR 4", "BAR 5"});
}

PCIEKIT_REGISTER(SataRevision, Sata, 0x02, std::uint8_t) {
  PCIEKIT_FIELD(minor, 3, 0, ro, unsigned);
  PCIEKIT_FIELD(major, 7, 4, ro, unsigned);
};

PCIEKIT_REGISTER(SataLocation, Sata, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(place, 3, 0, ro, SataPlace);
  PCIEKIT_FIELD(offset, 23, 4, ro, Hex);  ///< In dwords.
};

}  // namespace pciekit
