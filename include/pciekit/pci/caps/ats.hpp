// Address Translation Services (PCIe Base 10.5.1).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct Ats : ExtendedCapability<0x000f> {
  static constexpr std::string_view name = "ats";
  static constexpr std::string_view title = "Address Translation Services";
};

PCIEKIT_REGISTER(AtsCapability, Ats, 0x04, std::uint16_t) {
  PCIEKIT_FIELD(invalidate_queue_depth, 4, 0, ro, unsigned);  ///< 0 means 32.
  PCIEKIT_FIELD(page_aligned_request, 5, 5, ro, bool);
  PCIEKIT_FIELD(global_invalidate, 6, 6, ro, bool);
  PCIEKIT_FIELD(relaxed_ordering, 7, 7, ro, bool);
};

PCIEKIT_REGISTER(AtsControl, Ats, 0x06, std::uint16_t) {
  PCIEKIT_FIELD(smallest_translation_unit, 4, 0, rw, unsigned);  ///< 4 KiB, shifted left by this.
  PCIEKIT_FIELD(enable, 15, 15, rw, bool);
};

}  // namespace pciekit
