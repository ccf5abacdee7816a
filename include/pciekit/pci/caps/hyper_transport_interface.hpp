// A HyperTransport primary or host interface (I/O Link Specification 2.00).
//
// Offsets are declared as in a host interface, which has one link. A primary interface has two.
// Writes here start tests and link changes, so nothing is restored after a reset.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/hyper_transport.hpp>

namespace pciekit {

struct HyperTransportInterface : StandardCapability<0x08> {
  static constexpr std::string_view name = "hyper_transport_interface";
  static constexpr std::string_view title = "HyperTransport Interface";

  static bool matches(const auto& block) {
    return hyper_transport_kind(block) < HyperTransportKind::link_switch;
  }

  /// The number of links.
  static std::uint32_t variant(const auto& block) {
    return hyper_transport_kind(block) < HyperTransportKind::host_interface ? 2 : 1;
  }
};

enum class HyperTransportWidth : std::uint8_t {};
constexpr std::string_view to_string(HyperTransportWidth width) {
  return label(width,
               {"8 bits", "16 bits", "", "32 bits", "2 bits", "4 bits", "", "not connected"});
}

enum class HyperTransportFrequency : std::uint8_t {};
constexpr std::string_view to_string(HyperTransportFrequency frequency) {
  return label(frequency, {"200 MHz", "300 MHz", "400 MHz", "500 MHz", "600 MHz", "800 MHz",
                           "1000 MHz", "1200 MHz", "1400 MHz", "1600 MHz"});
}

namespace detail {

/// Each link has a dword of control and configuration, which moves the registers after it.
Offset after_links(const auto& block, Offset offset, unsigned link) {
  return offset + Offset{4} * (block.variant() - 1 + link);
}

}  // namespace detail

PCIEKIT_REGISTER(HyperTransportInterfacePrimaryCommand, HyperTransportInterface, 0x02,
                 std::uint16_t, .reset_by = Reset::conventional, .restore = false) {
  PCIEKIT_FIELD(base_unit_id, 4, 0, rw, unsigned);
  PCIEKIT_FIELD(unit_count, 9, 5, ro, unsigned);
  PCIEKIT_FIELD(master_host, 10, 10, ro, bool);
  PCIEKIT_FIELD(default_direction, 11, 11, rw, bool);
  PCIEKIT_FIELD(drop_on_uninitialized_link, 12, 12, rw, bool);

  static bool exists(const auto& block) { return block.variant() == 2; }
};

PCIEKIT_REGISTER(HyperTransportInterfaceHostCommand, HyperTransportInterface, 0x02, std::uint16_t,
                 .reset_by = Reset::conventional, .restore = false) {
  PCIEKIT_FIELD(warm_reset, 0, 0, rw, bool, .init = 1);
  PCIEKIT_FIELD(double_ended, 1, 1, rw, bool);
  PCIEKIT_FIELD(device_number, 6, 2, ro, unsigned);
  PCIEKIT_FIELD(chain_side, 7, 7, ro, bool);
  PCIEKIT_FIELD(host_hide, 8, 8, rw, bool);
  PCIEKIT_RESERVED(9, 9, rsvdp);
  PCIEKIT_FIELD(act_as_slave, 10, 10, rw, bool);
  PCIEKIT_FIELD(inbound_end_of_chain_error, 11, 11, rw1c, bool);
  PCIEKIT_FIELD(drop_on_uninitialized_link, 12, 12, rw, bool);
  PCIEKIT_FIELD(kind, 15, 13, ro, unsigned, .init = 1);

  static bool exists(const auto& block) { return block.variant() == 1; }
};

PCIEKIT_REGISTER(HyperTransportInterfaceLinkControl, HyperTransportInterface, 0x04, std::uint16_t,
                 .stride = 4, .reset_by = Reset::conventional, .restore = false) {
  PCIEKIT_RESERVED(0, 0, rsvdp);
  PCIEKIT_FIELD(crc_flood, 1, 1, rw, bool);
  PCIEKIT_FIELD(crc_start_test, 2, 2, trigger, bool);
  PCIEKIT_FIELD(crc_force_error, 3, 3, rw, bool);
  PCIEKIT_FIELD(link_failure, 4, 4, rw1c, bool);
  PCIEKIT_FIELD(initialized, 5, 5, ro, bool);
  PCIEKIT_FIELD(end_of_chain, 6, 6, rw, bool);
  PCIEKIT_FIELD(transmitter_off, 7, 7, rw, bool);
  PCIEKIT_FIELD(crc_errors, 11, 8, rw1c, Hex);
  PCIEKIT_FIELD(isochronous, 12, 12, rw, bool);
  PCIEKIT_FIELD(ldtstop_tristate, 13, 13, rw, bool);
  PCIEKIT_FIELD(extended_ctl_time, 14, 14, rw, bool);
  PCIEKIT_FIELD(address_64_bit, 15, 15, rw, bool);

  static unsigned elements(const auto& block) { return block.variant(); }
};

PCIEKIT_REGISTER(HyperTransportInterfaceLinkConfiguration, HyperTransportInterface, 0x06,
                 std::uint16_t, .stride = 4, .reset_by = Reset::conventional, .restore = false) {
  PCIEKIT_FIELD(max_width_in, 2, 0, ro, HyperTransportWidth);
  PCIEKIT_FIELD(dword_flow_control_in_capable, 3, 3, ro, bool);
  PCIEKIT_FIELD(max_width_out, 6, 4, ro, HyperTransportWidth);
  PCIEKIT_FIELD(dword_flow_control_out_capable, 7, 7, ro, bool);
  PCIEKIT_FIELD(width_in, 10, 8, rw, HyperTransportWidth);
  PCIEKIT_FIELD(dword_flow_control_in, 11, 11, rw, bool);
  PCIEKIT_FIELD(width_out, 14, 12, rw, HyperTransportWidth);
  PCIEKIT_FIELD(dword_flow_control_out, 15, 15, rw, bool);

  static unsigned elements(const auto& block) { return block.variant(); }
};

PCIEKIT_REGISTER(HyperTransportInterfaceRevision, HyperTransportInterface, 0x08, std::uint8_t) {
  PCIEKIT_FIELD(minor, 4, 0, ro, unsigned);
  PCIEKIT_FIELD(major, 7, 5, ro, unsigned);

  static Offset locate(const auto& block, unsigned index) {
    return detail::after_links(block, Position::value, index);
  }
};

PCIEKIT_REGISTER(HyperTransportInterfaceLinkFrequency, HyperTransportInterface, 0x09, std::uint8_t,
                 .reset_by = Reset::conventional, .restore = false) {
  PCIEKIT_FIELD(frequency, 3, 0, rw, HyperTransportFrequency);
  PCIEKIT_FIELD(protocol_error, 4, 4, rw1c, bool);
  PCIEKIT_FIELD(overflow_error, 5, 5, rw1c, bool);
  PCIEKIT_FIELD(end_of_chain_error, 6, 6, rw1c, bool);
  PCIEKIT_FIELD(ctl_timeout, 7, 7, rw, bool);

  static unsigned elements(const auto& block) { return block.variant(); }
  static Offset locate(const auto& block, unsigned index) {
    return detail::after_links(block, Position::value, index);
  }
};

/// Bit n offers `HyperTransportFrequency` n.
PCIEKIT_REGISTER(HyperTransportInterfaceLinkCapability, HyperTransportInterface, 0x0a,
                 std::uint16_t) {
  PCIEKIT_FIELD(frequencies, 15, 0, ro, Hex);

  static unsigned elements(const auto& block) { return block.variant(); }
  static Offset locate(const auto& block, unsigned index) {
    return detail::after_links(block, Position::value, index);
  }
};

PCIEKIT_REGISTER(HyperTransportInterfaceFeatures, HyperTransportInterface, 0x0c, std::uint8_t,
                 .reset_by = Reset::conventional, .restore = false) {
  PCIEKIT_FIELD(isochronous, 0, 0, ro, bool);
  PCIEKIT_FIELD(ldtstop, 1, 1, ro, bool);
  PCIEKIT_FIELD(crc_test_mode, 2, 2, ro, bool);
  PCIEKIT_FIELD(extended_ctl_time_required, 3, 3, ro, bool);
  PCIEKIT_FIELD(address_64_bit, 4, 4, ro, bool);
  PCIEKIT_FIELD(unit_id_reorder_disable, 5, 5, rw, bool);

  static Offset locate(const auto& block, unsigned index) {
    return detail::after_links(block, Position::value, index);
  }
};

PCIEKIT_REGISTER(HyperTransportInterfaceErrorHandling, HyperTransportInterface, 0x12, std::uint16_t,
                 .reset_by = Reset::conventional, .restore = false) {
  PCIEKIT_FIELD(protocol_flood, 0, 0, rw, bool);
  PCIEKIT_FIELD(overflow_flood, 1, 1, rw, bool);
  PCIEKIT_FIELD(protocol_fatal, 2, 2, rw, bool);
  PCIEKIT_FIELD(overflow_fatal, 3, 3, rw, bool);
  PCIEKIT_FIELD(end_of_chain_fatal, 4, 4, rw, bool);
  PCIEKIT_FIELD(response_fatal, 5, 5, rw, bool);
  PCIEKIT_FIELD(crc_fatal, 6, 6, rw, bool);
  PCIEKIT_FIELD(system_error_fatal, 7, 7, rw, bool);
  PCIEKIT_FIELD(chain_failure, 8, 8, ro, bool);
  PCIEKIT_FIELD(response_error, 9, 9, rw1c, bool);
  PCIEKIT_FIELD(protocol_non_fatal, 10, 10, rw, bool);
  PCIEKIT_FIELD(overflow_non_fatal, 11, 11, rw, bool);
  PCIEKIT_FIELD(end_of_chain_non_fatal, 12, 12, rw, bool);
  PCIEKIT_FIELD(response_non_fatal, 13, 13, rw, bool);
  PCIEKIT_FIELD(crc_non_fatal, 14, 14, rw, bool);
  PCIEKIT_FIELD(system_error_non_fatal, 15, 15, rw, bool);

  static Offset locate(const auto& block, unsigned index) {
    return detail::after_links(block, Position::value, index);
  }
};

PCIEKIT_REGISTER(HyperTransportInterfaceMemoryUpper, HyperTransportInterface, 0x14, std::uint16_t,
                 .reset_by = Reset::conventional, .restore = false) {
  PCIEKIT_FIELD(base, 7, 0, rw, Hex);
  PCIEKIT_FIELD(limit, 15, 8, rw, Hex);

  static Offset locate(const auto& block, unsigned index) {
    return detail::after_links(block, Position::value, index);
  }
};

}  // namespace pciekit
