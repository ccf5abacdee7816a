// Physical Layer 64.0 GT/s (PCIe Base 7.7.7).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct PhysicalLayer64 : ExtendedCapability<0x0031> {
  static constexpr std::string_view name = "physical_layer_64";
  static constexpr std::string_view title = "Physical Layer 64 GT/s";
};

PCIEKIT_REGISTER(PhysicalLayer64Status, PhysicalLayer64, 0x0c, std::uint32_t,
                 .reset_by = Reset::power) {
  PCIEKIT_FIELD(equalization_complete, 0, 0, ro, bool);
  PCIEKIT_FIELD(equalization_phase_1, 1, 1, ro, bool);
  PCIEKIT_FIELD(equalization_phase_2, 2, 2, ro, bool);
  PCIEKIT_FIELD(equalization_phase_3, 3, 3, ro, bool);
  PCIEKIT_FIELD(equalization_request, 4, 4, rw1c, bool);
  PCIEKIT_FIELD(precoding, 5, 5, ro, bool);
  PCIEKIT_FIELD(precoding_request, 6, 6, ro, bool);
  PCIEKIT_FIELD(no_equalization_received, 7, 7, ro, bool);
  PCIEKIT_RESERVED(31, 8, rsvdz);
};

}  // namespace pciekit
