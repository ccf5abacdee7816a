// Page Request Interface (PCIe Base 10.5.2).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct Pri : ExtendedCapability<0x0013> {
  static constexpr std::string_view name = "pri";
  static constexpr std::string_view title = "Page Request Interface";
};

PCIEKIT_REGISTER(PriControl, Pri, 0x04, std::uint16_t) {
  PCIEKIT_FIELD(enable, 0, 0, rw, bool);
  PCIEKIT_FIELD(reset, 1, 1, trigger, bool);
};

PCIEKIT_REGISTER(PriStatus, Pri, 0x06, std::uint16_t) {
  PCIEKIT_FIELD(response_failure, 0, 0, rw1c, bool);
  PCIEKIT_FIELD(unexpected_group_index, 1, 1, rw1c, bool);
  PCIEKIT_RESERVED(7, 2, rsvdz);
  PCIEKIT_FIELD(stopped, 8, 8, ro, bool, .init = 1);
  PCIEKIT_RESERVED(14, 9, rsvdz);
  PCIEKIT_FIELD(response_pasid_required, 15, 15, ro, bool);
};

PCIEKIT_REGISTER(PriCapacity, Pri, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(requests, 31, 0, ro, unsigned);
};

/// To be changed only while the interface is off.
PCIEKIT_REGISTER(PriAllocation, Pri, 0x0c, std::uint32_t) {
  PCIEKIT_FIELD(requests, 31, 0, rw, unsigned);
};

}  // namespace pciekit
