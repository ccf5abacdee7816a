// Function Readiness Status Queueing (PCIe Base 7.8.10).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct FrsQueue : ExtendedCapability<0x0021> {
  static constexpr std::string_view name = "frs_queue";
  static constexpr std::string_view title = "Function Readiness Status Queueing";
};

PCIEKIT_REGISTER(FrsQueueCapability, FrsQueue, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(max_depth, 11, 0, ro, unsigned);
  PCIEKIT_FIELD(interrupt_message_number, 20, 16, ro, unsigned);
};

PCIEKIT_REGISTER(FrsQueueStatus, FrsQueue, 0x08, std::uint16_t) {
  PCIEKIT_FIELD(message_received, 0, 0, rw1c, bool);
  PCIEKIT_FIELD(overflow, 1, 1, rw1c, bool);
  PCIEKIT_RESERVED(15, 2, rsvdz);
};

PCIEKIT_REGISTER(FrsQueueControl, FrsQueue, 0x0a, std::uint16_t) {
  PCIEKIT_FIELD(interrupt, 0, 0, rw, bool);
};

/// The oldest message. Any write to this register removes it.
PCIEKIT_REGISTER(FrsQueueMessage, FrsQueue, 0x0c, std::uint32_t, .restore = false) {
  PCIEKIT_FIELD(function, 15, 0, ro, Hex);
  PCIEKIT_FIELD(reason, 19, 16, ro, unsigned);
  PCIEKIT_FIELD(depth, 31, 20, ro, unsigned);
};

}  // namespace pciekit
