// Slot Identification (PCI-to-PCI Bridge Architecture 1.2).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct SlotId : StandardCapability<0x04> {
  static constexpr std::string_view name = "slot_id";
  static constexpr std::string_view title = "Slot Identification";
};

PCIEKIT_REGISTER(SlotIdExpansion, SlotId, 0x02, std::uint8_t) {
  PCIEKIT_FIELD(slots, 4, 0, ro, unsigned);
  PCIEKIT_FIELD(first_in_chassis, 5, 5, ro, bool);
};

PCIEKIT_REGISTER(SlotIdChassis, SlotId, 0x03, std::uint8_t) {
  PCIEKIT_FIELD(number, 7, 0, rw, unsigned);
};

}  // namespace pciekit
