// Downstream Port Containment (PCIe Base 7.9.14).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct Dpc : ExtendedCapability<0x001d> {
  static constexpr std::string_view name = "dpc";
  static constexpr std::string_view title = "Downstream Port Containment";
};

enum class DpcTrigger : std::uint8_t { off, fatal, uncorrectable };
constexpr std::string_view to_string(DpcTrigger trigger) {
  return label(trigger, {"off", "fatal errors", "uncorrectable errors"});
}

enum class DpcReason : std::uint8_t { own_error, non_fatal_message, fatal_message, extended };
constexpr std::string_view to_string(DpcReason reason) {
  return label(reason, {"uncorrectable error", "non-fatal error message", "fatal error message",
                        "extended"});
}

enum class DpcExtendedReason : std::uint8_t { pio_error, software };
constexpr std::string_view to_string(DpcExtendedReason reason) {
  return label(reason, {"root port PIO error", "software"});
}

PCIEKIT_REGISTER(DpcCapability, Dpc, 0x04, std::uint16_t) {
  PCIEKIT_FIELD(interrupt_message_number, 4, 0, ro, unsigned);
  PCIEKIT_FIELD(root_port_extensions, 5, 5, ro, bool);
  PCIEKIT_FIELD(poisoned_egress_blocking, 6, 6, ro, bool);
  PCIEKIT_FIELD(software_trigger, 7, 7, ro, bool);
  PCIEKIT_FIELD(pio_log_size, 11, 8, ro, unsigned);  ///< In dwords.
  PCIEKIT_FIELD(link_active_signaling, 12, 12, ro, bool);
};

PCIEKIT_REGISTER(DpcControl, Dpc, 0x06, std::uint16_t) {
  PCIEKIT_FIELD(trigger_on, 1, 0, rw, DpcTrigger);
  PCIEKIT_FIELD(complete_as_unsupported, 2, 2, rw, bool);
  PCIEKIT_FIELD(interrupt, 3, 3, rw, bool);
  PCIEKIT_FIELD(report_correctable, 4, 4, rw, bool);
  PCIEKIT_FIELD(poisoned_egress_blocking, 5, 5, rw, bool);
  PCIEKIT_FIELD(software_trigger, 6, 6, trigger, bool);
  PCIEKIT_FIELD(link_active_signaling, 7, 7, rw, bool);
};

/// Clearing `triggered` lets the link come back up.
PCIEKIT_REGISTER(DpcStatus, Dpc, 0x08, std::uint16_t, .reset_by = Reset::power) {
  PCIEKIT_FIELD(triggered, 0, 0, rw1c, bool);
  PCIEKIT_FIELD(reason, 2, 1, ro, DpcReason);
  PCIEKIT_FIELD(interrupt, 3, 3, rw1c, bool);
  PCIEKIT_FIELD(root_port_busy, 4, 4, ro, bool);
  PCIEKIT_FIELD(extended_reason, 6, 5, ro, DpcExtendedReason);
  PCIEKIT_RESERVED(7, 7, rsvdz);
  PCIEKIT_FIELD(pio_first_error, 12, 8, ro, unsigned, .init = 31);
  PCIEKIT_RESERVED(15, 13, rsvdz);
};

PCIEKIT_REGISTER(DpcErrorSource, Dpc, 0x0a, std::uint16_t, .reset_by = Reset::power) {
  PCIEKIT_FIELD(requester, 15, 0, ro, Hex);
};

// How a root port's own request failed, by the space that it went to.
#define PCIEKIT_DETAIL_PIO_ERRORS(access, reserved, initial)                  \
  PCIEKIT_FIELD(config_unsupported, 0, 0, access, bool, .init = (initial));   \
  PCIEKIT_FIELD(config_aborted, 1, 1, access, bool, .init = (initial));       \
  PCIEKIT_FIELD(config_timeout, 2, 2, access, bool, .init = (initial));       \
  PCIEKIT_RESERVED(7, 3, reserved);                                           \
  PCIEKIT_FIELD(io_unsupported, 8, 8, access, bool, .init = (initial));       \
  PCIEKIT_FIELD(io_aborted, 9, 9, access, bool, .init = (initial));           \
  PCIEKIT_FIELD(io_timeout, 10, 10, access, bool, .init = (initial));         \
  PCIEKIT_RESERVED(15, 11, reserved);                                         \
  PCIEKIT_FIELD(memory_unsupported, 16, 16, access, bool, .init = (initial)); \
  PCIEKIT_FIELD(memory_aborted, 17, 17, access, bool, .init = (initial));     \
  PCIEKIT_FIELD(memory_timeout, 18, 18, access, bool, .init = (initial));     \
  PCIEKIT_RESERVED(31, 19, reserved)

PCIEKIT_REGISTER(DpcPioStatus, Dpc, 0x0c, std::uint32_t, .reset_by = Reset::power) {
  PCIEKIT_DETAIL_PIO_ERRORS(rw1c, rsvdz, 0);

  static bool exists(const auto& dpc) { return dpc.get(DpcCapability::root_port_extensions); }
};

PCIEKIT_REGISTER(DpcPioMask, Dpc, 0x10, std::uint32_t, .reset_by = Reset::power) {
  PCIEKIT_DETAIL_PIO_ERRORS(rw, rsvdp, 1);

  static bool exists(const auto& dpc) { return dpc.get(DpcCapability::root_port_extensions); }
};

PCIEKIT_REGISTER(DpcPioSeverity, Dpc, 0x14, std::uint32_t, .reset_by = Reset::power) {
  PCIEKIT_DETAIL_PIO_ERRORS(rw, rsvdp, 0);

  static bool exists(const auto& dpc) { return dpc.get(DpcCapability::root_port_extensions); }
};

PCIEKIT_REGISTER(DpcPioSystemError, Dpc, 0x18, std::uint32_t, .reset_by = Reset::power) {
  PCIEKIT_DETAIL_PIO_ERRORS(rw, rsvdp, 0);

  static bool exists(const auto& dpc) { return dpc.get(DpcCapability::root_port_extensions); }
};

PCIEKIT_REGISTER(DpcPioException, Dpc, 0x1c, std::uint32_t, .reset_by = Reset::power) {
  PCIEKIT_DETAIL_PIO_ERRORS(rw, rsvdp, 0);

  static bool exists(const auto& dpc) { return dpc.get(DpcCapability::root_port_extensions); }
};

#undef PCIEKIT_DETAIL_PIO_ERRORS

/// Four dwords of header, one of the vendor's own, then TLP prefixes.
PCIEKIT_REGISTER(DpcPioLog, Dpc, 0x20, std::uint32_t, .reset_by = Reset::power) {
  PCIEKIT_FIELD(value, 31, 0, ro, Hex);

  static bool exists(const auto& dpc) { return DpcPioStatus::exists(dpc); }
  static unsigned elements(const auto& dpc) { return dpc.get(DpcCapability::pio_log_size); }
};

}  // namespace pciekit
