// Data Object Exchange (PCIe Base 7.9.24). A function may have several.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct Doe : ExtendedCapability<0x002e> {
  static constexpr std::string_view name = "doe";
  static constexpr std::string_view title = "Data Object Exchange";
};

PCIEKIT_REGISTER(DoeCapabilities, Doe, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(interrupt, 0, 0, ro, bool);
  PCIEKIT_FIELD(interrupt_message_number, 11, 1, ro, unsigned);
};

PCIEKIT_REGISTER(DoeControl, Doe, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(abort, 0, 0, trigger, bool);
  PCIEKIT_FIELD(interrupt, 1, 1, rw, bool);
  PCIEKIT_FIELD(go, 31, 31, trigger, bool);
};

PCIEKIT_REGISTER(DoeStatus, Doe, 0x0c, std::uint32_t) {
  PCIEKIT_FIELD(busy, 0, 0, ro, bool);
  PCIEKIT_FIELD(interrupt, 1, 1, rw1c, bool);
  PCIEKIT_FIELD(error, 2, 2, ro, bool);
  PCIEKIT_RESERVED(30, 3, rsvdz);
  PCIEKIT_FIELD(object_ready, 31, 31, ro, bool);
};

/// Each write appends a dword to the request.
PCIEKIT_REGISTER(DoeWriteMailbox, Doe, 0x10, std::uint32_t, .restore = false) {
  PCIEKIT_FIELD(value, 31, 0, wo, Hex);
};

/// A read leaves the response as it is, and any write moves on to its next dword.
PCIEKIT_REGISTER(DoeReadMailbox, Doe, 0x14, std::uint32_t, .restore = false) {
  PCIEKIT_FIELD(value, 31, 0, trigger, Hex);
};

}  // namespace pciekit
