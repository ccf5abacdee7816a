// Secondary PCI Express (PCIe Base 7.7.3): equalization at 8 GT/s, and errors by lane.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/express_of.hpp>

namespace pciekit {

struct SecondaryExpress : ExtendedCapability<0x0019> {
  static constexpr std::string_view name = "secondary_express";
  static constexpr std::string_view title = "Secondary PCI Express";
};

PCIEKIT_REGISTER(LinkControl3, SecondaryExpress, 0x04, std::uint32_t,
                 .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(perform_equalization, 0, 0, trigger, bool);
  PCIEKIT_FIELD(equalization_request_interrupt, 1, 1, rw, bool);
  PCIEKIT_FIELD(lower_skp_generation_speeds, 15, 9, rw, Hex);
};

PCIEKIT_REGISTER(LaneErrorStatus, SecondaryExpress, 0x08, std::uint32_t, .reset_by = Reset::power) {
  PCIEKIT_FIELD(lanes, 31, 0, rw1c, Hex);
};

PCIEKIT_REGISTER(LaneEqualization, SecondaryExpress, 0x0c, std::uint16_t) {
  PCIEKIT_FIELD(downstream_preset, 3, 0, ro, unsigned);
  PCIEKIT_FIELD(downstream_hint, 6, 4, ro, unsigned);
  PCIEKIT_FIELD(upstream_preset, 11, 8, ro, unsigned);
  PCIEKIT_FIELD(upstream_hint, 14, 12, ro, unsigned);

  static unsigned elements(const auto& block) { return detail::lane_count(block); }
};

}  // namespace pciekit
