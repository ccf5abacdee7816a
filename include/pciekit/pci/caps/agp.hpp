// Accelerated Graphics Port (AGP 3.0).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct Agp : StandardCapability<0x02> {
  static constexpr std::string_view name = "agp";
  static constexpr std::string_view title = "Accelerated Graphics Port";
};

PCIEKIT_REGISTER(AgpVersion, Agp, 0x02, std::uint8_t) {
  PCIEKIT_FIELD(minor, 3, 0, ro, unsigned);
  PCIEKIT_FIELD(major, 7, 4, ro, unsigned);
};

/// Bit 0 of a rate stands for 1x, or in AGP 3 mode for 4x.
PCIEKIT_REGISTER(AgpStatus, Agp, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(rates, 2, 0, ro, Hex);
  PCIEKIT_FIELD(agp_3_mode, 3, 3, ro, bool);
  PCIEKIT_FIELD(fast_writes, 4, 4, ro, bool);
  PCIEKIT_FIELD(address_64_bit, 5, 5, ro, bool);
  PCIEKIT_FIELD(no_host_translation, 6, 6, ro, bool);
  PCIEKIT_FIELD(gart_64_bit, 7, 7, ro, bool);
  PCIEKIT_FIELD(coherent_aperture, 8, 8, ro, bool);
  PCIEKIT_FIELD(sideband_addressing, 9, 9, ro, bool);
  PCIEKIT_FIELD(calibration_cycle, 12, 10, ro, unsigned);
  PCIEKIT_FIELD(request_size, 15, 13, ro, unsigned);  ///< 16 bytes, shifted left by this.
  PCIEKIT_FIELD(isochronous, 16, 16, ro, bool);
  PCIEKIT_FIELD(request_queue, 31, 24, ro, unsigned);  ///< One less than its depth.
};

PCIEKIT_REGISTER(AgpCommand, Agp, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(rate, 2, 0, rw, Hex);
  PCIEKIT_FIELD(fast_writes, 4, 4, rw, bool);
  PCIEKIT_FIELD(address_64_bit, 5, 5, rw, bool);
  PCIEKIT_FIELD(gart_64_bit, 7, 7, rw, bool);
  PCIEKIT_FIELD(enable, 8, 8, rw, bool);
  PCIEKIT_FIELD(sideband_addressing, 9, 9, rw, bool);
  PCIEKIT_FIELD(calibration_cycle, 12, 10, rw, unsigned);
  PCIEKIT_FIELD(request_size, 15, 13, rw, unsigned);
  PCIEKIT_FIELD(request_queue, 31, 24, rw, unsigned);
};

}  // namespace pciekit
