// Device 3 (PCIe Base 7.7.9).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/express_types.hpp>

namespace pciekit {

struct Device3 : ExtendedCapability<0x002f> {
  static constexpr std::string_view name = "device_3";
  static constexpr std::string_view title = "Device 3";
};

PCIEKIT_REGISTER(Device3Capabilities, Device3, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(dmwr_routing, 0, 0, ro, bool);
  PCIEKIT_FIELD(tag_completer_14_bit, 1, 1, ro, bool);
  PCIEKIT_FIELD(tag_requester_14_bit, 2, 2, ro, bool);
  PCIEKIT_FIELD(l0p, 3, 3, ro, bool);
  PCIEKIT_FIELD(port_l0p_exit_latency, 6, 4, ro, L1Latency);
  PCIEKIT_FIELD(retimer_l0p_exit_latency, 9, 7, ro, L1Latency);
  PCIEKIT_FIELD(uio_completer, 10, 10, ro, bool);
  PCIEKIT_FIELD(uio_requester, 11, 11, ro, bool);
};

PCIEKIT_REGISTER(Device3Control, Device3, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(dmwr_requester, 0, 0, rw, bool);
  PCIEKIT_FIELD(dmwr_egress_blocking, 1, 1, rw, bool);
  PCIEKIT_FIELD(tag_requester_14_bit, 2, 2, rw, bool);
  PCIEKIT_FIELD(l0p, 3, 3, rw, bool);
  PCIEKIT_FIELD(target_width, 6, 4, rw, FlitLinkWidth);
  PCIEKIT_FIELD(uio_requester, 7, 7, rw, bool);
  PCIEKIT_FIELD(uio_boundary_disable, 8, 8, rw, bool);
};

PCIEKIT_REGISTER(Device3Status, Device3, 0x0c, std::uint32_t) {
  PCIEKIT_FIELD(initial_width, 2, 0, ro, FlitLinkWidth);
  PCIEKIT_FIELD(segment_captured, 3, 3, ro, bool);
  PCIEKIT_FIELD(remote_l0p, 4, 4, ro, bool);
};

}  // namespace pciekit
