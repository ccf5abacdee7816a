// Multicast (PCIe Base 7.9.11). Each vector has a bit for each group, in two dwords.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/express_of.hpp>

namespace pciekit {

struct Multicast : ExtendedCapability<0x0012> {
  static constexpr std::string_view name = "multicast";
  static constexpr std::string_view title = "Multicast";
};

PCIEKIT_REGISTER(MulticastCapability, Multicast, 0x04, std::uint16_t) {
  PCIEKIT_FIELD(max_group, 5, 0, ro, unsigned);
  PCIEKIT_FIELD(window_size, 13, 8, ro, unsigned);  ///< A power of two, in bytes.
  PCIEKIT_FIELD(ecrc_regeneration, 15, 15, ro, bool);
};

PCIEKIT_REGISTER(MulticastControl, Multicast, 0x06, std::uint16_t) {
  PCIEKIT_FIELD(last_group, 5, 0, rw, unsigned);
  PCIEKIT_FIELD(enable, 15, 15, rw, bool);
};

PCIEKIT_REGISTER(MulticastBase, Multicast, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(index_position, 5, 0, rw, unsigned);
  PCIEKIT_FIELD(address, 31, 12, rw, Aligned);
};

PCIEKIT_REGISTER(MulticastBaseUpper, Multicast, 0x0c, std::uint32_t) {
  PCIEKIT_FIELD(address, 31, 0, rw, Hex);
};

PCIEKIT_REGISTER(MulticastReceive, Multicast, 0x10, std::uint32_t, .count = 2) {
  PCIEKIT_FIELD(groups, 31, 0, rw, Hex);
};

PCIEKIT_REGISTER(MulticastBlockAll, Multicast, 0x18, std::uint32_t, .count = 2) {
  PCIEKIT_FIELD(groups, 31, 0, rw, Hex);
};

PCIEKIT_REGISTER(MulticastBlockUntranslated, Multicast, 0x20, std::uint32_t, .count = 2) {
  PCIEKIT_FIELD(groups, 31, 0, rw, Hex);
};

namespace detail {

constexpr bool forwards_multicast(PortType type) {
  return type == PortType::root_port || type == PortType::upstream_port ||
         type == PortType::downstream_port;
}

}  // namespace detail

PCIEKIT_REGISTER(MulticastOverlay, Multicast, 0x28, std::uint32_t) {
  PCIEKIT_FIELD(size, 5, 0, rw,
                unsigned);  ///< A power of two, in bytes. Below 6 the overlay is off.
  PCIEKIT_FIELD(address, 31, 6, rw, Aligned);

  static bool exists(const auto& block) {
    return detail::port_type_is(block, detail::forwards_multicast);
  }
};

PCIEKIT_REGISTER(MulticastOverlayUpper, Multicast, 0x2c, std::uint32_t) {
  PCIEKIT_FIELD(address, 31, 0, rw, Hex);

  static bool exists(const auto& block) { return MulticastOverlay::exists(block); }
};

}  // namespace pciekit
