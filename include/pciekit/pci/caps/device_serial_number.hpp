// Device Serial Number (PCIe Base 7.9.3).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct DeviceSerialNumber : ExtendedCapability<0x0003> {
  static constexpr std::string_view name = "device_serial_number";
  static constexpr std::string_view title = "Device Serial Number";
};

PCIEKIT_REGISTER(DeviceSerialNumberLower, DeviceSerialNumber, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(value, 31, 0, ro, Hex);
};

PCIEKIT_REGISTER(DeviceSerialNumberUpper, DeviceSerialNumber, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(value, 31, 0, ro, Hex);
};

/// The EUI-64. Two reads.
template <Bus B>
std::uint64_t serial_number(const View<DeviceSerialNumber, B>& serial) {
  const std::uint64_t lower = serial.get(DeviceSerialNumberLower::value);
  return lower | std::uint64_t{serial.get(DeviceSerialNumberUpper::value)} << 32;
}

}  // namespace pciekit
