// L1 PM Substates (PCIe Base 7.8.3).
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/ltr.hpp>

namespace pciekit {

struct L1Substates : ExtendedCapability<0x001e> {
  static constexpr std::string_view name = "l1_substates";
  static constexpr std::string_view title = "L1 PM Substates";
};

enum class PowerOnScale : std::uint8_t { us_2, us_10, us_100 };
constexpr std::string_view to_string(PowerOnScale scale) {
  return label(scale, {"2 us", "10 us", "100 us"});
}

/// Nothing if the scale is the reserved one.
constexpr std::optional<unsigned> microseconds_of(unsigned value, PowerOnScale scale) {
  if (scale == PowerOnScale::us_2) return value * 2;
  if (scale == PowerOnScale::us_10) return value * 10;
  if (scale == PowerOnScale::us_100) return value * 100;
  return std::nullopt;
}

PCIEKIT_REGISTER(L1SubstatesCapabilities, L1Substates, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(pci_pm_l1_2, 0, 0, ro, bool);
  PCIEKIT_FIELD(pci_pm_l1_1, 1, 1, ro, bool);
  PCIEKIT_FIELD(aspm_l1_2, 2, 2, ro, bool);
  PCIEKIT_FIELD(aspm_l1_1, 3, 3, ro, bool);
  PCIEKIT_FIELD(supported, 4, 4, ro, bool);
  PCIEKIT_FIELD(common_mode_restore_us, 15, 8, ro, unsigned);
  PCIEKIT_FIELD(power_on_scale, 17, 16, ro, PowerOnScale);
  PCIEKIT_FIELD(power_on_value, 23, 19, ro, unsigned);
};

/// The times here and in Control 2 are to be changed only while both kinds of L1.2 are off.
PCIEKIT_REGISTER(L1SubstatesControl1, L1Substates, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(pci_pm_l1_2, 0, 0, rw, bool);
  PCIEKIT_FIELD(pci_pm_l1_1, 1, 1, rw, bool);
  PCIEKIT_FIELD(aspm_l1_2, 2, 2, rw, bool);
  PCIEKIT_FIELD(aspm_l1_1, 3, 3, rw, bool);
  PCIEKIT_FIELD(common_mode_restore_us, 15, 8, rw, unsigned);
  PCIEKIT_FIELD(ltr_threshold_value, 25, 16, rw, unsigned);
  PCIEKIT_FIELD(ltr_threshold_scale, 31, 29, rw, LatencyScale);
};

PCIEKIT_REGISTER(L1SubstatesControl2, L1Substates, 0x0c, std::uint32_t) {
  PCIEKIT_FIELD(power_on_scale, 1, 0, rw, PowerOnScale);
  PCIEKIT_FIELD(power_on_value, 7, 3, rw, unsigned, .init = 5);
};

}  // namespace pciekit
