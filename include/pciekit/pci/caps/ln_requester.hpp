// Lightweight Notification Requester (PCIe Base 5.0, 7.9.14).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct LnRequester : ExtendedCapability<0x001c> {
  static constexpr std::string_view name = "ln_requester";
  static constexpr std::string_view title = "Lightweight Notification Requester";
};

/// Here and in Control, a number of registrations is a power of two.
PCIEKIT_REGISTER(LnRequesterCapability, LnRequester, 0x04, std::uint16_t) {
  PCIEKIT_FIELD(cache_line_64, 0, 0, ro, bool);
  PCIEKIT_FIELD(cache_line_128, 1, 1, ro, bool);
  PCIEKIT_FIELD(max_registrations, 12, 8, ro, unsigned);
};

PCIEKIT_REGISTER(LnRequesterControl, LnRequester, 0x06, std::uint16_t) {
  PCIEKIT_FIELD(enable, 0, 0, rw, bool);
  PCIEKIT_FIELD(cache_line_128, 1, 1, rw, bool);
  PCIEKIT_FIELD(registration_limit, 12, 8, rw, unsigned, .init = 31);
};

}  // namespace pciekit
