// Precision Time Measurement (PCIe Base 7.9.15).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct Ptm : ExtendedCapability<0x001f> {
  static constexpr std::string_view name = "ptm";
  static constexpr std::string_view title = "Precision Time Measurement";
};

/// Here and in Control, a granularity of 0 is unknown, and 255 stands for any above 254 ns.
PCIEKIT_REGISTER(PtmCapability, Ptm, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(requester, 0, 0, ro, bool);
  PCIEKIT_FIELD(responder, 1, 1, ro, bool);
  PCIEKIT_FIELD(root, 2, 2, ro, bool);
  PCIEKIT_FIELD(enhanced, 3, 3, ro, bool);
  PCIEKIT_FIELD(propagation_delay_adaptation, 4, 4, ro, bool);
  PCIEKIT_FIELD(granularity_ns, 15, 8, ro, unsigned);
};

PCIEKIT_REGISTER(PtmControl, Ptm, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(enable, 0, 0, rw, bool);
  PCIEKIT_FIELD(root, 1, 1, rw, bool);
  PCIEKIT_FIELD(granularity_ns, 15, 8, rw, unsigned);
};

}  // namespace pciekit
