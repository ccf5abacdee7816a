// TLP Processing Hints Requester (PCIe Base 7.9.13).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct Tph : ExtendedCapability<0x0017> {
  static constexpr std::string_view name = "tph";
  static constexpr std::string_view title = "TLP Processing Hints";
};

enum class SteeringTablePlace : std::uint8_t { none, capability, msi_x };
constexpr std::string_view to_string(SteeringTablePlace place) {
  return label(place, {"none", "capability", "MSI-X table"});
}

enum class SteeringMode : std::uint8_t { none, interrupt_vector, device_specific };
constexpr std::string_view to_string(SteeringMode mode) {
  return label(mode, {"none", "interrupt vector", "device-specific"});
}

enum class TphUse : std::uint8_t { off, on, extended = 3 };
constexpr std::string_view to_string(TphUse use) {
  return label(use, {"off", "on", "", "extended"});
}

PCIEKIT_REGISTER(TphCapability, Tph, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(no_steering_mode, 0, 0, ro, bool);
  PCIEKIT_FIELD(interrupt_vector_mode, 1, 1, ro, bool);
  PCIEKIT_FIELD(device_specific_mode, 2, 2, ro, bool);
  PCIEKIT_FIELD(extended, 8, 8, ro, bool);
  PCIEKIT_FIELD(table_place, 10, 9, ro, SteeringTablePlace);
  PCIEKIT_FIELD(table_size, 26, 16, ro, unsigned);  ///< One less than the number of entries.
};

PCIEKIT_REGISTER(TphControl, Tph, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(mode, 2, 0, rw, SteeringMode);
  PCIEKIT_FIELD(enable, 9, 8, rw, TphUse);
};

PCIEKIT_REGISTER(TphSteeringTable, Tph, 0x0c, std::uint16_t) {
  PCIEKIT_FIELD(tag, 15, 0, rw, Hex);

  static unsigned elements(const auto& tph) {
    constexpr unsigned most_entries = 64;  // A larger table must lie in the MSI-X table.
    const auto capability = tph.template read<TphCapability>();
    if (capability[TphCapability::table_place] != SteeringTablePlace::capability) return 0;
    const unsigned entries = capability[TphCapability::table_size] + 1;
    return entries < most_entries ? entries : most_entries;
  }
};

}  // namespace pciekit
