// The PCI Express capability (PCIe Base 7.5.3).
//
// The Function Level Reset of 6.6.2 spares the fields that the link depends on, because other
// functions share it. Those are declared as reset by a conventional reset.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/express_types.hpp>

namespace pciekit {

struct ExpressCapabilities;

struct Express : StandardCapability<0x10> {
  static constexpr std::string_view name = "express";
  static constexpr std::string_view title = "PCI Express";

  /// The version and the port type decide which registers exist.
  template <class Block>
  static std::uint32_t variant(const Block& express) {
    return express.template read<ExpressCapabilities>().raw;
  }
};

PCIEKIT_REGISTER(ExpressCapabilities, Express, 0x02, std::uint16_t) {
  PCIEKIT_FIELD(version, 3, 0, ro, unsigned, .init = 2);
  PCIEKIT_FIELD(port_type, 7, 4, ro, PortType);
  PCIEKIT_FIELD(slot_implemented, 8, 8, ro, bool);
  PCIEKIT_FIELD(interrupt_message_number, 13, 9, ro, unsigned);
  PCIEKIT_FIELD(flit_mode, 15, 15, ro, bool);
};

/// No bus access.
template <Bus B>
PortType port_type(const View<Express, B>& express) {
  return ExpressCapabilities::port_type.decode(express.variant());
}

namespace detail {

bool has_express_slot(const auto& express) {
  return faces_downstream(port_type(express)) &&
         ExpressCapabilities::slot_implemented.decode(express.variant());
}

bool has_express_version_2(const auto& express) {
  return ExpressCapabilities::version.decode(express.variant()) >= 2;
}

bool has_express_link_2(const auto& express) {
  return has_express_version_2(express) && has_link(port_type(express));
}

}  // namespace detail

PCIEKIT_REGISTER(DeviceCapabilities, Express, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(max_payload, 2, 0, ro, PayloadSize);
  PCIEKIT_FIELD(phantom_functions, 4, 3, ro, unsigned);
  PCIEKIT_FIELD(extended_tag, 5, 5, ro, bool);
  PCIEKIT_FIELD(acceptable_l0s_latency, 8, 6, ro, L0sLatency);
  PCIEKIT_FIELD(acceptable_l1_latency, 11, 9, ro, L1Latency);
  PCIEKIT_FIELD(attention_button, 12, 12, ro, bool);
  PCIEKIT_FIELD(attention_indicator, 13, 13, ro, bool);
  PCIEKIT_FIELD(power_indicator, 14, 14, ro, bool);
  PCIEKIT_FIELD(role_based_error_reporting, 15, 15, ro, bool);
  PCIEKIT_FIELD(slot_power_limit_value, 25, 18, ro, unsigned);
  PCIEKIT_FIELD(slot_power_limit_scale, 27, 26, ro, PowerScale);
  PCIEKIT_FIELD(function_level_reset, 28, 28, ro, bool);
  PCIEKIT_FIELD(tee_io, 30, 30, ro, bool);
};

#define PCIEKIT_DETAIL_DEVICE_CONTROL                                                 \
  PCIEKIT_FIELD(report_correctable, 0, 0, rw, bool);                                  \
  PCIEKIT_FIELD(report_non_fatal, 1, 1, rw, bool);                                    \
  PCIEKIT_FIELD(report_fatal, 2, 2, rw, bool);                                        \
  PCIEKIT_FIELD(report_unsupported_request, 3, 3, rw, bool);                          \
  PCIEKIT_FIELD(relaxed_ordering, 4, 4, rw, bool, .init = 1);                         \
  PCIEKIT_FIELD(max_payload, 7, 5, rw, PayloadSize, .reset_by = Reset::conventional); \
  PCIEKIT_FIELD(extended_tag, 8, 8, rw, bool);                                        \
  PCIEKIT_FIELD(phantom_functions, 9, 9, rw, bool);                                   \
  PCIEKIT_FIELD(auxiliary_power, 10, 10, rw, bool, .reset_by = Reset::power);         \
  PCIEKIT_FIELD(no_snoop, 11, 11, rw, bool, .init = 1);                               \
  PCIEKIT_FIELD(max_read_request, 14, 12, rw, PayloadSize, .init = 2)

PCIEKIT_REGISTER(DeviceControl, Express, 0x08, std::uint16_t) {
  PCIEKIT_DETAIL_DEVICE_CONTROL;
  PCIEKIT_FIELD(initiate_flr, 15, 15, trigger, bool);

  static bool exists(const auto& express) {
    return port_type(express) != PortType::express_to_pci_bridge;
  }
};

/// On a PCIe to PCI bridge, bit 15 is a setting that a write must keep, and not a trigger.
PCIEKIT_REGISTER(BridgeDeviceControl, Express, 0x08, std::uint16_t, .name = "device_control") {
  PCIEKIT_DETAIL_DEVICE_CONTROL;
  PCIEKIT_FIELD(configuration_retry, 15, 15, rw, bool);

  static bool exists(const auto& express) { return !DeviceControl::exists(express); }
};

#undef PCIEKIT_DETAIL_DEVICE_CONTROL

PCIEKIT_REGISTER(DeviceStatus, Express, 0x0a, std::uint16_t) {
  PCIEKIT_FIELD(correctable_error, 0, 0, rw1c, bool);
  PCIEKIT_FIELD(non_fatal_error, 1, 1, rw1c, bool);
  PCIEKIT_FIELD(fatal_error, 2, 2, rw1c, bool);
  PCIEKIT_FIELD(unsupported_request, 3, 3, rw1c, bool);
  PCIEKIT_FIELD(auxiliary_power, 4, 4, ro, bool);
  PCIEKIT_FIELD(transactions_pending, 5, 5, ro, bool);
  PCIEKIT_FIELD(emergency_power_reduction, 6, 6, rw1c, bool);
  PCIEKIT_RESERVED(15, 7, rsvdz);
};

PCIEKIT_REGISTER(LinkCapabilities, Express, 0x0c, std::uint32_t) {
  PCIEKIT_FIELD(max_speed, 3, 0, ro, LinkSpeed);
  PCIEKIT_FIELD(max_width, 9, 4, ro, unsigned);
  PCIEKIT_FIELD(aspm, 11, 10, ro, Aspm);
  PCIEKIT_FIELD(l0s_exit_latency, 14, 12, ro, L0sLatency);
  PCIEKIT_FIELD(l1_exit_latency, 17, 15, ro, L1Latency);
  PCIEKIT_FIELD(clock_power_management, 18, 18, ro, bool);
  PCIEKIT_FIELD(surprise_down_reporting, 19, 19, ro, bool);
  PCIEKIT_FIELD(link_active_reporting, 20, 20, ro, bool);
  PCIEKIT_FIELD(bandwidth_notification, 21, 21, ro, bool);
  PCIEKIT_FIELD(aspm_optionality_compliance, 22, 22, ro, bool);
  PCIEKIT_FIELD(port_number, 31, 24, ro, unsigned);

  static bool exists(const auto& express) { return has_link(port_type(express)); }
};

PCIEKIT_REGISTER(LinkControl, Express, 0x10, std::uint16_t) {
  PCIEKIT_FIELD(aspm, 1, 0, rw, Aspm, .reset_by = Reset::conventional);
  PCIEKIT_FIELD(read_completion_boundary, 3, 3, rw, CompletionBoundary,
                .reset_by = Reset::conventional);
  PCIEKIT_FIELD(disable, 4, 4, rw, bool);
  PCIEKIT_FIELD(retrain, 5, 5, trigger, bool);
  PCIEKIT_FIELD(common_clock, 6, 6, rw, bool, .reset_by = Reset::conventional);
  PCIEKIT_FIELD(extended_synch, 7, 7, rw, bool, .reset_by = Reset::conventional);
  PCIEKIT_FIELD(clock_power_management, 8, 8, rw, bool, .reset_by = Reset::conventional);
  PCIEKIT_FIELD(autonomous_width_disable, 9, 9, rw, bool, .reset_by = Reset::conventional);
  PCIEKIT_FIELD(bandwidth_management_interrupt, 10, 10, rw, bool);
  PCIEKIT_FIELD(autonomous_bandwidth_interrupt, 11, 11, rw, bool);
  PCIEKIT_FIELD(flit_mode_disable, 13, 13, rw, bool, .reset_by = Reset::conventional);
  PCIEKIT_FIELD(drs_signaling, 15, 14, rw, unsigned);

  static bool exists(const auto& express) { return has_link(port_type(express)); }
};

PCIEKIT_REGISTER(LinkStatus, Express, 0x12, std::uint16_t) {
  PCIEKIT_FIELD(speed, 3, 0, ro, LinkSpeed);
  PCIEKIT_FIELD(width, 9, 4, ro, unsigned);
  PCIEKIT_FIELD(training_error, 10, 10, ro, bool);
  PCIEKIT_FIELD(training, 11, 11, ro, bool);
  PCIEKIT_FIELD(slot_clock, 12, 12, ro, bool);
  PCIEKIT_FIELD(link_active, 13, 13, ro, bool);
  PCIEKIT_FIELD(bandwidth_management, 14, 14, rw1c, bool);
  PCIEKIT_FIELD(autonomous_bandwidth, 15, 15, rw1c, bool);

  static bool exists(const auto& express) { return has_link(port_type(express)); }
};

PCIEKIT_REGISTER(SlotCapabilities, Express, 0x14, std::uint32_t) {
  PCIEKIT_FIELD(attention_button, 0, 0, ro, bool);
  PCIEKIT_FIELD(power_controller, 1, 1, ro, bool);
  PCIEKIT_FIELD(mrl_sensor, 2, 2, ro, bool);
  PCIEKIT_FIELD(attention_indicator, 3, 3, ro, bool);
  PCIEKIT_FIELD(power_indicator, 4, 4, ro, bool);
  PCIEKIT_FIELD(hot_plug_surprise, 5, 5, ro, bool);
  PCIEKIT_FIELD(hot_plug, 6, 6, ro, bool);
  PCIEKIT_FIELD(power_limit_value, 14, 7, ro, unsigned);
  PCIEKIT_FIELD(power_limit_scale, 16, 15, ro, PowerScale);
  PCIEKIT_FIELD(interlock, 17, 17, ro, bool);
  PCIEKIT_FIELD(no_command_completed, 18, 18, ro, bool);
  PCIEKIT_FIELD(physical_slot, 31, 19, ro, unsigned);

  static bool exists(const auto& express) { return detail::has_express_slot(express); }
};

/// Any write to it is a hot-plug command. It also holds settings, so it is restored, as Linux does.
PCIEKIT_REGISTER(SlotControl, Express, 0x18, std::uint16_t) {
  PCIEKIT_FIELD(attention_button_pressed, 0, 0, rw, bool);
  PCIEKIT_FIELD(power_fault_detected, 1, 1, rw, bool);
  PCIEKIT_FIELD(mrl_sensor_changed, 2, 2, rw, bool);
  PCIEKIT_FIELD(presence_detect_changed, 3, 3, rw, bool);
  PCIEKIT_FIELD(command_completed_interrupt, 4, 4, rw, bool);
  PCIEKIT_FIELD(hot_plug_interrupt, 5, 5, rw, bool);
  PCIEKIT_FIELD(attention_indicator, 7, 6, rw, Indicator);
  PCIEKIT_FIELD(power_indicator, 9, 8, rw, Indicator);
  PCIEKIT_FIELD(power_off, 10, 10, rw, bool);
  PCIEKIT_FIELD(toggle_interlock, 11, 11, trigger, bool);
  PCIEKIT_FIELD(link_state_changed, 12, 12, rw, bool);
  PCIEKIT_FIELD(auto_power_limit_disable, 13, 13, rw, bool);
  PCIEKIT_FIELD(in_band_presence_disable, 14, 14, rw, bool);

  static bool exists(const auto& express) { return detail::has_express_slot(express); }
};

PCIEKIT_REGISTER(SlotStatus, Express, 0x1a, std::uint16_t) {
  PCIEKIT_FIELD(attention_button_pressed, 0, 0, rw1c, bool);
  PCIEKIT_FIELD(power_fault_detected, 1, 1, rw1c, bool);
  PCIEKIT_FIELD(mrl_sensor_changed, 2, 2, rw1c, bool);
  PCIEKIT_FIELD(presence_detect_changed, 3, 3, rw1c, bool);
  PCIEKIT_FIELD(command_completed, 4, 4, rw1c, bool);
  PCIEKIT_FIELD(mrl_open, 5, 5, ro, bool);
  PCIEKIT_FIELD(card_present, 6, 6, ro, bool);
  PCIEKIT_FIELD(interlock_engaged, 7, 7, ro, bool);
  PCIEKIT_FIELD(link_state_changed, 8, 8, rw1c, bool);
  PCIEKIT_RESERVED(15, 9, rsvdz);

  static bool exists(const auto& express) { return detail::has_express_slot(express); }
};

PCIEKIT_REGISTER(RootControl, Express, 0x1c, std::uint16_t) {
  PCIEKIT_FIELD(system_error_on_correctable, 0, 0, rw, bool);
  PCIEKIT_FIELD(system_error_on_non_fatal, 1, 1, rw, bool);
  PCIEKIT_FIELD(system_error_on_fatal, 2, 2, rw, bool);
  PCIEKIT_FIELD(pme_interrupt, 3, 3, rw, bool);
  PCIEKIT_FIELD(retry_status_visibility, 4, 4, rw, bool);

  static bool exists(const auto& express) { return has_root_registers(port_type(express)); }
};

PCIEKIT_REGISTER(RootCapabilities, Express, 0x1e, std::uint16_t) {
  PCIEKIT_FIELD(retry_status_visibility, 0, 0, ro, bool);

  static bool exists(const auto& express) { return has_root_registers(port_type(express)); }
};

PCIEKIT_REGISTER(RootStatus, Express, 0x20, std::uint32_t) {
  PCIEKIT_FIELD(pme_requester, 15, 0, ro, Hex);
  PCIEKIT_FIELD(pme_status, 16, 16, rw1c, bool);
  PCIEKIT_FIELD(pme_pending, 17, 17, ro, bool);
  PCIEKIT_RESERVED(31, 18, rsvdz);

  static bool exists(const auto& express) { return has_root_registers(port_type(express)); }
};

PCIEKIT_REGISTER(DeviceCapabilities2, Express, 0x24, std::uint32_t) {
  PCIEKIT_FIELD(completion_timeout_ranges, 3, 0, ro, Hex);
  PCIEKIT_FIELD(completion_timeout_disable, 4, 4, ro, bool);
  PCIEKIT_FIELD(ari_forwarding, 5, 5, ro, bool);
  PCIEKIT_FIELD(atomic_routing, 6, 6, ro, bool);
  PCIEKIT_FIELD(atomic_completer_32, 7, 7, ro, bool);
  PCIEKIT_FIELD(atomic_completer_64, 8, 8, ro, bool);
  PCIEKIT_FIELD(cas_completer_128, 9, 9, ro, bool);
  PCIEKIT_FIELD(no_relaxed_posted_passing, 10, 10, ro, bool);
  PCIEKIT_FIELD(ltr, 11, 11, ro, bool);
  PCIEKIT_FIELD(tph_completer, 12, 12, ro, bool);
  PCIEKIT_FIELD(extended_tph_completer, 13, 13, ro, bool);
  PCIEKIT_FIELD(ln_system_cache_line, 15, 14, ro, unsigned);
  PCIEKIT_FIELD(tag_completer_10_bit, 16, 16, ro, bool);
  PCIEKIT_FIELD(tag_requester_10_bit, 17, 17, ro, bool);
  PCIEKIT_FIELD(obff, 19, 18, ro, ObffSupport);
  PCIEKIT_FIELD(extended_format, 20, 20, ro, bool);
  PCIEKIT_FIELD(end_to_end_prefix, 21, 21, ro, bool);
  PCIEKIT_FIELD(max_end_to_end_prefixes, 23, 22, ro, unsigned);  ///< 0 means 4.
  PCIEKIT_FIELD(emergency_power_reduction, 25, 24, ro, unsigned);
  PCIEKIT_FIELD(emergency_power_reduction_initialization, 26, 26, ro, bool);
  PCIEKIT_FIELD(frs, 31, 31, ro, bool);

  static bool exists(const auto& express) { return detail::has_express_version_2(express); }
};

PCIEKIT_REGISTER(DeviceControl2, Express, 0x28, std::uint16_t) {
  PCIEKIT_FIELD(completion_timeout, 3, 0, rw, CompletionTimeout);
  PCIEKIT_FIELD(completion_timeout_disable, 4, 4, rw, bool);
  PCIEKIT_FIELD(ari_forwarding, 5, 5, rw, bool);
  PCIEKIT_FIELD(atomic_requester, 6, 6, rw, bool);
  PCIEKIT_FIELD(atomic_egress_blocking, 7, 7, rw, bool);
  PCIEKIT_FIELD(ido_request, 8, 8, rw, bool);
  PCIEKIT_FIELD(ido_completion, 9, 9, rw, bool);
  PCIEKIT_FIELD(ltr, 10, 10, rw, bool);
  PCIEKIT_FIELD(emergency_power_reduction_request, 11, 11, rw, bool);
  PCIEKIT_FIELD(tag_requester_10_bit, 12, 12, rw, bool);
  PCIEKIT_FIELD(obff, 14, 13, rw, ObffSignal);
  PCIEKIT_FIELD(end_to_end_prefix_blocking, 15, 15, rw, bool);

  static bool exists(const auto& express) { return detail::has_express_version_2(express); }
};

/// In each vector, bit 0 stands for 2.5 GT/s.
PCIEKIT_REGISTER(LinkCapabilities2, Express, 0x2c, std::uint32_t) {
  PCIEKIT_FIELD(speeds, 7, 1, ro, Hex);
  PCIEKIT_FIELD(crosslink, 8, 8, ro, bool);
  PCIEKIT_FIELD(lower_skp_generation_speeds, 15, 9, ro, Hex);
  PCIEKIT_FIELD(lower_skp_reception_speeds, 22, 16, ro, Hex);
  PCIEKIT_FIELD(retimer_detect, 23, 23, ro, bool);
  PCIEKIT_FIELD(two_retimers_detect, 24, 24, ro, bool);
  PCIEKIT_FIELD(drs, 31, 31, ro, bool);

  static bool exists(const auto& express) { return detail::has_express_link_2(express); }
};

PCIEKIT_REGISTER(LinkControl2, Express, 0x30, std::uint16_t, .reset_by = Reset::power) {
  PCIEKIT_FIELD(target_speed, 3, 0, rw, LinkSpeed);
  PCIEKIT_FIELD(enter_compliance, 4, 4, rw, bool);
  PCIEKIT_FIELD(autonomous_speed_disable, 5, 5, rw, bool);
  PCIEKIT_FIELD(selectable_de_emphasis, 6, 6, ro, DeEmphasis);
  PCIEKIT_FIELD(transmit_margin, 9, 7, rw, unsigned);
  PCIEKIT_FIELD(enter_modified_compliance, 10, 10, rw, bool);
  PCIEKIT_FIELD(compliance_sos, 11, 11, rw, bool);
  PCIEKIT_FIELD(compliance_preset, 15, 12, rw, unsigned);

  static bool exists(const auto& express) { return detail::has_express_link_2(express); }
};

PCIEKIT_REGISTER(LinkStatus2, Express, 0x32, std::uint16_t) {
  PCIEKIT_FIELD(de_emphasis, 0, 0, ro, DeEmphasis);
  PCIEKIT_FIELD(equalization_complete, 1, 1, ro, bool);
  PCIEKIT_FIELD(equalization_phase_1, 2, 2, ro, bool);
  PCIEKIT_FIELD(equalization_phase_2, 3, 3, ro, bool);
  PCIEKIT_FIELD(equalization_phase_3, 4, 4, ro, bool);
  PCIEKIT_FIELD(equalization_request, 5, 5, rw1c, bool, .reset_by = Reset::power);
  PCIEKIT_FIELD(retimer_present, 6, 6, ro, bool);
  PCIEKIT_FIELD(two_retimers_present, 7, 7, ro, bool);
  PCIEKIT_FIELD(crosslink_resolution, 9, 8, ro, unsigned);
  PCIEKIT_FIELD(flit_mode, 10, 10, ro, bool);
  PCIEKIT_RESERVED(11, 11, rsvdz);
  PCIEKIT_FIELD(downstream_component_presence, 14, 12, ro, unsigned);
  PCIEKIT_FIELD(drs_message_received, 15, 15, rw1c, bool);

  static bool exists(const auto& express) { return detail::has_express_link_2(express); }
};

PCIEKIT_REGISTER(SlotCapabilities2, Express, 0x34, std::uint32_t) {
  PCIEKIT_FIELD(in_band_presence_disable, 0, 0, ro, bool);

  static bool exists(const auto& express) {
    return detail::has_express_version_2(express) && detail::has_express_slot(express);
  }
};

}  // namespace pciekit
