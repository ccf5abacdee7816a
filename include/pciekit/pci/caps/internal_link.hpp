// Root Complex Internal Link Control (PCIe Base 7.9.9).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/express_types.hpp>

namespace pciekit {

struct InternalLink : ExtendedCapability<0x0006> {
  static constexpr std::string_view name = "internal_link";
  static constexpr std::string_view title = "Root Complex Internal Link Control";
};

PCIEKIT_REGISTER(InternalLinkCapabilities, InternalLink, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(max_speed, 3, 0, ro, LinkSpeed);
  PCIEKIT_FIELD(max_width, 9, 4, ro, unsigned);
  PCIEKIT_FIELD(aspm, 11, 10, ro, Aspm);
  PCIEKIT_FIELD(l0s_exit_latency, 14, 12, ro, L0sLatency);
  PCIEKIT_FIELD(l1_exit_latency, 17, 15, ro, L1Latency);
  PCIEKIT_FIELD(speeds, 24, 18, ro, Hex);
};

PCIEKIT_REGISTER(InternalLinkControl, InternalLink, 0x08, std::uint16_t) {
  PCIEKIT_FIELD(aspm, 1, 0, rw, Aspm);
  PCIEKIT_FIELD(extended_synch, 7, 7, rw, bool);
};

PCIEKIT_REGISTER(InternalLinkStatus, InternalLink, 0x0a, std::uint16_t) {
  PCIEKIT_FIELD(speed, 3, 0, ro, LinkSpeed);
  PCIEKIT_FIELD(width, 9, 4, ro, unsigned);
};

}  // namespace pciekit
