// Physical Layer 16.0 GT/s (PCIe Base 7.7.5).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/express_of.hpp>

namespace pciekit {

struct PhysicalLayer16 : ExtendedCapability<0x0026> {
  static constexpr std::string_view name = "physical_layer_16";
  static constexpr std::string_view title = "Physical Layer 16 GT/s";
};

PCIEKIT_REGISTER(PhysicalLayer16Status, PhysicalLayer16, 0x0c, std::uint32_t,
                 .reset_by = Reset::power) {
  PCIEKIT_FIELD(equalization_complete, 0, 0, ro, bool);
  PCIEKIT_FIELD(equalization_phase_1, 1, 1, ro, bool);
  PCIEKIT_FIELD(equalization_phase_2, 2, 2, ro, bool);
  PCIEKIT_FIELD(equalization_phase_3, 3, 3, ro, bool);
  PCIEKIT_FIELD(equalization_request, 4, 4, rw1c, bool);
  PCIEKIT_RESERVED(31, 5, rsvdz);
};

/// As seen by this port, by the first retimer and by the second.
PCIEKIT_REGISTER(PhysicalLayer16ParityMismatch, PhysicalLayer16, 0x10, std::uint32_t, .count = 3,
                 .reset_by = Reset::power) {
  PCIEKIT_FIELD(lanes, 31, 0, rw1c, Hex);
};

PCIEKIT_REGISTER(PhysicalLayer16LaneEqualization, PhysicalLayer16, 0x20, std::uint8_t) {
  PCIEKIT_FIELD(downstream_preset, 3, 0, ro, unsigned);
  PCIEKIT_FIELD(upstream_preset, 7, 4, ro, unsigned);

  static unsigned elements(const auto& block) { return detail::lane_count(block); }
};

}  // namespace pciekit
