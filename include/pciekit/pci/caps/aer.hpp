// Advanced Error Reporting (PCIe Base 7.8.4).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/express_of.hpp>

namespace pciekit {

struct Aer : ExtendedCapability<0x0001> {
  static constexpr std::string_view name = "aer";
  static constexpr std::string_view title = "Advanced Error Reporting";
};

// An error has the same bit in the status, mask and severity registers.
#define PCIEKIT_DETAIL_UNCORRECTABLE(access, reserved, defaults)                              \
  PCIEKIT_FIELD(training, 0, 0, access, bool, .init = (defaults) >> 0 & 1);                   \
  PCIEKIT_RESERVED(3, 1, reserved);                                                           \
  PCIEKIT_FIELD(data_link_protocol, 4, 4, access, bool, .init = (defaults) >> 4 & 1);         \
  PCIEKIT_FIELD(surprise_down, 5, 5, access, bool, .init = (defaults) >> 5 & 1);              \
  PCIEKIT_RESERVED(11, 6, reserved);                                                          \
  PCIEKIT_FIELD(poisoned_tlp, 12, 12, access, bool, .init = (defaults) >> 12 & 1);            \
  PCIEKIT_FIELD(flow_control_protocol, 13, 13, access, bool, .init = (defaults) >> 13 & 1);   \
  PCIEKIT_FIELD(completion_timeout, 14, 14, access, bool, .init = (defaults) >> 14 & 1);      \
  PCIEKIT_FIELD(completer_abort, 15, 15, access, bool, .init = (defaults) >> 15 & 1);         \
  PCIEKIT_FIELD(unexpected_completion, 16, 16, access, bool, .init = (defaults) >> 16 & 1);   \
  PCIEKIT_FIELD(receiver_overflow, 17, 17, access, bool, .init = (defaults) >> 17 & 1);       \
  PCIEKIT_FIELD(malformed_tlp, 18, 18, access, bool, .init = (defaults) >> 18 & 1);           \
  PCIEKIT_FIELD(ecrc, 19, 19, access, bool, .init = (defaults) >> 19 & 1);                    \
  PCIEKIT_FIELD(unsupported_request, 20, 20, access, bool, .init = (defaults) >> 20 & 1);     \
  PCIEKIT_FIELD(acs_violation, 21, 21, access, bool, .init = (defaults) >> 21 & 1);           \
  PCIEKIT_FIELD(internal, 22, 22, access, bool, .init = (defaults) >> 22 & 1);                \
  PCIEKIT_FIELD(multicast_blocked, 23, 23, access, bool, .init = (defaults) >> 23 & 1);       \
  PCIEKIT_FIELD(atomic_egress_blocked, 24, 24, access, bool, .init = (defaults) >> 24 & 1);   \
  PCIEKIT_FIELD(prefix_blocked, 25, 25, access, bool, .init = (defaults) >> 25 & 1);          \
  PCIEKIT_FIELD(poisoned_egress_blocked, 26, 26, access, bool, .init = (defaults) >> 26 & 1); \
  PCIEKIT_FIELD(dmwr_egress_blocked, 27, 27, access, bool, .init = (defaults) >> 27 & 1);     \
  PCIEKIT_FIELD(ide_check_failed, 28, 28, access, bool, .init = (defaults) >> 28 & 1);        \
  PCIEKIT_FIELD(misrouted_ide_tlp, 29, 29, access, bool, .init = (defaults) >> 29 & 1);       \
  PCIEKIT_FIELD(pcrc_check_failed, 30, 30, access, bool, .init = (defaults) >> 30 & 1);       \
  PCIEKIT_FIELD(translation_egress_blocked, 31, 31, access, bool, .init = (defaults) >> 31 & 1)

#define PCIEKIT_DETAIL_CORRECTABLE(access, reserved, defaults)                            \
  PCIEKIT_FIELD(receiver, 0, 0, access, bool, .init = (defaults) >> 0 & 1);               \
  PCIEKIT_RESERVED(5, 1, reserved);                                                       \
  PCIEKIT_FIELD(bad_tlp, 6, 6, access, bool, .init = (defaults) >> 6 & 1);                \
  PCIEKIT_FIELD(bad_dllp, 7, 7, access, bool, .init = (defaults) >> 7 & 1);               \
  PCIEKIT_FIELD(replay_rollover, 8, 8, access, bool, .init = (defaults) >> 8 & 1);        \
  PCIEKIT_RESERVED(11, 9, reserved);                                                      \
  PCIEKIT_FIELD(replay_timeout, 12, 12, access, bool, .init = (defaults) >> 12 & 1);      \
  PCIEKIT_FIELD(advisory_non_fatal, 13, 13, access, bool, .init = (defaults) >> 13 & 1);  \
  PCIEKIT_FIELD(internal, 14, 14, access, bool, .init = (defaults) >> 14 & 1);            \
  PCIEKIT_FIELD(header_log_overflow, 15, 15, access, bool, .init = (defaults) >> 15 & 1); \
  PCIEKIT_RESERVED(31, 16, reserved)

PCIEKIT_REGISTER(AerUncorrectableStatus, Aer, 0x04, std::uint32_t, .reset_by = Reset::power) {
  PCIEKIT_DETAIL_UNCORRECTABLE(rw1c, rsvdz, 0);
};

PCIEKIT_REGISTER(AerUncorrectableMask, Aer, 0x08, std::uint32_t, .reset_by = Reset::power) {
  PCIEKIT_DETAIL_UNCORRECTABLE(rw, rsvdp, 0x0440'0000);
};

/// A set bit makes the error fatal.
PCIEKIT_REGISTER(AerUncorrectableSeverity, Aer, 0x0c, std::uint32_t, .reset_by = Reset::power) {
  PCIEKIT_DETAIL_UNCORRECTABLE(rw, rsvdp, 0x0046'2030);
};

PCIEKIT_REGISTER(AerCorrectableStatus, Aer, 0x10, std::uint32_t, .reset_by = Reset::power) {
  PCIEKIT_DETAIL_CORRECTABLE(rw1c, rsvdz, 0);
};

PCIEKIT_REGISTER(AerCorrectableMask, Aer, 0x14, std::uint32_t, .reset_by = Reset::power) {
  PCIEKIT_DETAIL_CORRECTABLE(rw, rsvdp, 0xe000);
};

#undef PCIEKIT_DETAIL_UNCORRECTABLE
#undef PCIEKIT_DETAIL_CORRECTABLE

PCIEKIT_REGISTER(AerControl, Aer, 0x18, std::uint32_t, .reset_by = Reset::power) {
  PCIEKIT_FIELD(first_error, 4, 0, ro, unsigned);  ///< A bit number of the uncorrectable status.
  PCIEKIT_FIELD(ecrc_generation_capable, 5, 5, ro, bool);
  PCIEKIT_FIELD(ecrc_generation, 6, 6, rw, bool);
  PCIEKIT_FIELD(ecrc_check_capable, 7, 7, ro, bool);
  PCIEKIT_FIELD(ecrc_check, 8, 8, rw, bool);
  PCIEKIT_FIELD(multiple_headers_capable, 9, 9, ro, bool);
  PCIEKIT_FIELD(multiple_headers, 10, 10, rw, bool);
  PCIEKIT_FIELD(prefix_log_present, 11, 11, ro, bool);
  PCIEKIT_FIELD(completion_timeout_logging, 12, 12, ro, bool);
};

PCIEKIT_REGISTER(AerHeaderLog, Aer, 0x1c, std::uint32_t, .count = 4, .reset_by = Reset::power) {
  PCIEKIT_FIELD(value, 31, 0, ro, Hex);
};

PCIEKIT_REGISTER(AerRootCommand, Aer, 0x2c, std::uint32_t) {
  PCIEKIT_FIELD(report_correctable, 0, 0, rw, bool);
  PCIEKIT_FIELD(report_non_fatal, 1, 1, rw, bool);
  PCIEKIT_FIELD(report_fatal, 2, 2, rw, bool);

  static bool exists(const auto& aer) { return detail::port_type_is(aer, has_root_registers); }
};

PCIEKIT_REGISTER(AerRootStatus, Aer, 0x30, std::uint32_t, .reset_by = Reset::power) {
  PCIEKIT_FIELD(correctable_received, 0, 0, rw1c, bool);
  PCIEKIT_FIELD(multiple_correctable_received, 1, 1, rw1c, bool);
  PCIEKIT_FIELD(uncorrectable_received, 2, 2, rw1c, bool);
  PCIEKIT_FIELD(multiple_uncorrectable_received, 3, 3, rw1c, bool);
  PCIEKIT_FIELD(first_uncorrectable_fatal, 4, 4, rw1c, bool);
  PCIEKIT_FIELD(non_fatal_received, 5, 5, rw1c, bool);
  PCIEKIT_FIELD(fatal_received, 6, 6, rw1c, bool);
  PCIEKIT_RESERVED(26, 7, rsvdz);
  PCIEKIT_FIELD(interrupt_message_number, 31, 27, ro, unsigned);

  static bool exists(const auto& aer) { return AerRootCommand::exists(aer); }
};

/// Requester IDs.
PCIEKIT_REGISTER(AerErrorSource, Aer, 0x34, std::uint32_t, .reset_by = Reset::power) {
  PCIEKIT_FIELD(correctable, 15, 0, ro, Hex);
  PCIEKIT_FIELD(uncorrectable, 31, 16, ro, Hex);

  static bool exists(const auto& aer) { return AerRootCommand::exists(aer); }
};

PCIEKIT_REGISTER(AerPrefixLog, Aer, 0x38, std::uint32_t, .count = 4, .reset_by = Reset::power) {
  PCIEKIT_FIELD(value, 31, 0, ro, Hex);

  static bool exists(const auto& aer) { return aer.get(AerControl::prefix_log_present); }
};

}  // namespace pciekit
