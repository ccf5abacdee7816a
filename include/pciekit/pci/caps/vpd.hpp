// Vital Product Data (PCIe Base 7.9.18).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct Vpd : StandardCapability<0x03> {
  static constexpr std::string_view name = "vpd";
  static constexpr std::string_view title = "Vital Product Data";
};

/// Any write starts a transfer: with `flag` clear, from the device's storage to Data, and with it
/// set, to storage. The device inverts `flag` when it is done, so writing it back after a read
/// would overwrite the storage.
PCIEKIT_REGISTER(VpdAddress, Vpd, 0x02, std::uint16_t, .restore = false) {
  PCIEKIT_FIELD(address, 14, 0, rw, Hex);
  PCIEKIT_FIELD(flag, 15, 15, trigger, bool);
};

PCIEKIT_REGISTER(VpdData, Vpd, 0x04, std::uint32_t, .restore = false) {
  PCIEKIT_FIELD(value, 31, 0, rw, Hex);
};

}  // namespace pciekit
