// PCI Power Management (PCIe Base 7.5.2).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct PowerManagement : StandardCapability<0x01> {
  static constexpr std::string_view name = "power_management";
  static constexpr std::string_view title = "Power Management";
};

enum class PowerState : std::uint8_t { d0, d1, d2, d3_hot };
constexpr std::string_view to_string(PowerState state) {
  return label(state, {"D0", "D1", "D2", "D3hot"});
}

enum class AuxiliaryCurrent : std::uint8_t {};
constexpr std::string_view to_string(AuxiliaryCurrent current) {
  return label(current,
               {"0 mA", "55 mA", "100 mA", "160 mA", "220 mA", "270 mA", "320 mA", "375 mA"});
}

PCIEKIT_REGISTER(PowerManagementCapabilities, PowerManagement, 0x02, std::uint16_t) {
  PCIEKIT_FIELD(version, 2, 0, ro, unsigned);
  PCIEKIT_FIELD(pme_clock, 3, 3, ro, bool);
  PCIEKIT_FIELD(immediate_readiness_on_return_to_d0, 4, 4, ro, bool);
  PCIEKIT_FIELD(device_specific_initialization, 5, 5, ro, bool);
  PCIEKIT_FIELD(auxiliary_current, 8, 6, ro, AuxiliaryCurrent);
  PCIEKIT_FIELD(d1, 9, 9, ro, bool);
  PCIEKIT_FIELD(d2, 10, 10, ro, bool);
  PCIEKIT_FIELD(pme_from_d0, 11, 11, ro, bool);
  PCIEKIT_FIELD(pme_from_d1, 12, 12, ro, bool);
  PCIEKIT_FIELD(pme_from_d2, 13, 13, ro, bool);
  PCIEKIT_FIELD(pme_from_d3_hot, 14, 14, ro, bool);
  PCIEKIT_FIELD(pme_from_d3_cold, 15, 15, ro, bool);
};

/// A change of power state has delays of its own, so it is not put back as a mere setting.
PCIEKIT_REGISTER(PowerManagementControl, PowerManagement, 0x04, std::uint16_t) {
  PCIEKIT_FIELD(power_state, 1, 0, rw, PowerState, .restore = false);
  PCIEKIT_RESERVED(2, 2, rsvdp);
  PCIEKIT_FIELD(no_soft_reset, 3, 3, ro, bool);
  PCIEKIT_RESERVED(7, 4, rsvdp);
  PCIEKIT_FIELD(pme_enable, 8, 8, rw, bool, .reset_by = Reset::power);
  PCIEKIT_FIELD(data_select, 12, 9, rw, unsigned);
  PCIEKIT_FIELD(data_scale, 14, 13, ro, unsigned);
  PCIEKIT_FIELD(pme_status, 15, 15, rw1c, bool, .reset_by = Reset::power);
};

PCIEKIT_REGISTER(PowerManagementBridge, PowerManagement, 0x06, std::uint8_t) {
  PCIEKIT_FIELD(b2_for_d3_hot, 6, 6, ro, bool);
  PCIEKIT_FIELD(bus_power_clock_control, 7, 7, ro, bool);
};

PCIEKIT_REGISTER(PowerManagementData, PowerManagement, 0x07, std::uint8_t) {
  PCIEKIT_FIELD(value, 7, 0, ro, unsigned);
};

}  // namespace pciekit
