// MSI-X (PCIe Base 7.7.2).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct MsiX : StandardCapability<0x11> {
  static constexpr std::string_view name = "msi_x";
  static constexpr std::string_view title = "MSI-X";
};

PCIEKIT_REGISTER(MsiXControl, MsiX, 0x02, std::uint16_t) {
  PCIEKIT_FIELD(table_size, 10, 0, ro, unsigned);  ///< One less than the number of vectors.
  PCIEKIT_FIELD(function_mask, 14, 14, rw, bool);
  PCIEKIT_FIELD(enable, 15, 15, rw, bool);
};

constexpr unsigned vector_count(Value<MsiXControl> control) {
  return control[MsiXControl::table_size] + 1;
}

PCIEKIT_REGISTER(MsiXTable, MsiX, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(bar, 2, 0, ro, unsigned);
  PCIEKIT_FIELD(offset, 31, 3, ro, Aligned);
};

PCIEKIT_REGISTER(MsiXPendingBits, MsiX, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(bar, 2, 0, ro, unsigned);
  PCIEKIT_FIELD(offset, 31, 3, ro, Aligned);
};

/// One entry of the table, which lies in the BAR that `MsiXTable` names.
struct MsiXEntry {
  static constexpr std::string_view name = "msi_x_entry";
  static constexpr std::string_view title = "MSI-X table entry";
  static constexpr Offset size = 16;
};

PCIEKIT_REGISTER(MsiXEntryAddress, MsiXEntry, 0x00, std::uint32_t) {
  PCIEKIT_FIELD(address, 31, 2, rw, Aligned);
};

PCIEKIT_REGISTER(MsiXEntryAddressUpper, MsiXEntry, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(address, 31, 0, rw, Hex);
};

PCIEKIT_REGISTER(MsiXEntryData, MsiXEntry, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(value, 31, 0, rw, Hex);
};

PCIEKIT_REGISTER(MsiXEntryControl, MsiXEntry, 0x0c, std::uint32_t) {
  PCIEKIT_FIELD(masked, 0, 0, rw, bool, .init = 1);
  PCIEKIT_FIELD(steering_tag, 31, 16, rw, Hex);
};

}  // namespace pciekit
