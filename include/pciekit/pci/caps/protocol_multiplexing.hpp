// Protocol Multiplexing (PCIe Base, appendix G).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct ProtocolMultiplexing : ExtendedCapability<0x001a> {
  static constexpr std::string_view name = "protocol_multiplexing";
  static constexpr std::string_view title = "Protocol Multiplexing";
};

PCIEKIT_REGISTER(ProtocolMultiplexingCapability, ProtocolMultiplexing, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(protocols, 5, 0, ro, unsigned);
  PCIEKIT_FIELD(speeds, 15, 8, ro, Hex);
};

/// One for each channel.
PCIEKIT_REGISTER(ProtocolMultiplexingControl, ProtocolMultiplexing, 0x08, std::uint8_t,
                 .count = 4) {
  PCIEKIT_FIELD(protocol, 5, 0, rw, unsigned);  ///< Counted from 1; 0 turns the channel off.
};

PCIEKIT_REGISTER(ProtocolMultiplexingStatus, ProtocolMultiplexing, 0x0c, std::uint8_t, .count = 4) {
  PCIEKIT_FIELD(disabled_by_speed, 0, 0, ro, bool);
  PCIEKIT_FIELD(disabled_by_width, 1, 1, ro, bool);
  PCIEKIT_FIELD(disabled_by_protocol, 2, 2, ro, bool);
};

PCIEKIT_REGISTER(ProtocolMultiplexingProtocol, ProtocolMultiplexing, 0x10, std::uint32_t) {
  PCIEKIT_FIELD(id, 15, 0, ro, Hex);
  PCIEKIT_FIELD(authority, 31, 16, ro, Hex);

  static unsigned elements(const auto& block) {
    return block.get(ProtocolMultiplexingCapability::protocols);
  }
};

}  // namespace pciekit
