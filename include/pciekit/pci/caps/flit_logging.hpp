// Flit Logging (PCIe Base 7.7.8).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/express_types.hpp>

namespace pciekit {

struct FlitLogging : ExtendedCapability<0x0032> {
  static constexpr std::string_view name = "flit_logging";
  static constexpr std::string_view title = "Flit Logging";
};

enum class ErrorGranularity : std::uint8_t {};
constexpr std::string_view to_string(ErrorGranularity granularity) {
  return label(granularity, {"all bits", "even bits", "odd bits", "mismatched bits"});
}

/// Clearing `valid` brings up the next entry.
PCIEKIT_REGISTER(FlitLoggingError1, FlitLogging, 0x04, std::uint32_t, .reset_by = Reset::power) {
  PCIEKIT_FIELD(valid, 0, 0, rw1c, bool);
  PCIEKIT_FIELD(width, 3, 1, ro, FlitLinkWidth);
  PCIEKIT_FIELD(flit_offset, 7, 4, ro, unsigned);
  PCIEKIT_FIELD(consecutive_errors, 12, 8, ro, Hex);
  PCIEKIT_FIELD(more_entries, 13, 13, ro, bool);
  PCIEKIT_FIELD(unrecognized_flit, 14, 14, ro, bool);
  PCIEKIT_FIELD(uncorrectable, 15, 15, ro, bool);
  PCIEKIT_FIELD(parity_0, 23, 16, ro, Hex);
  PCIEKIT_FIELD(check_0, 31, 24, ro, Hex);
};

PCIEKIT_REGISTER(FlitLoggingError2, FlitLogging, 0x08, std::uint32_t, .reset_by = Reset::power) {
  PCIEKIT_FIELD(parity_1, 7, 0, ro, Hex);
  PCIEKIT_FIELD(check_1, 15, 8, ro, Hex);
  PCIEKIT_FIELD(parity_2, 23, 16, ro, Hex);
  PCIEKIT_FIELD(check_2, 31, 24, ro, Hex);
};

PCIEKIT_REGISTER(FlitLoggingCounterControl, FlitLogging, 0x0c, std::uint16_t,
                 .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(enable, 0, 0, rw, bool);
  PCIEKIT_FIELD(interrupt, 1, 1, rw, bool);
  PCIEKIT_FIELD(events, 3, 2, rw, unsigned);
  PCIEKIT_FIELD(threshold, 11, 4, rw, unsigned);
};

/// pciutils puts `interrupt` at bit 2, inside the width. It is taken to be the next bit.
PCIEKIT_REGISTER(FlitLoggingCounterStatus, FlitLogging, 0x0e, std::uint16_t,
                 .reset_by = Reset::power) {
  PCIEKIT_FIELD(width, 2, 0, ro, FlitLinkWidth);
  PCIEKIT_FIELD(interrupt, 3, 3, rw1c, bool, .confidence = Confidence::inferred);
  PCIEKIT_RESERVED(7, 4, rsvdz);
  PCIEKIT_FIELD(errors, 15, 8, ro, unsigned);
};

PCIEKIT_REGISTER(FlitLoggingMeasurementControl, FlitLogging, 0x10, std::uint32_t,
                 .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(enable, 0, 0, rw, bool);
  PCIEKIT_FIELD(clear_counters, 1, 1, trigger, bool);
  PCIEKIT_FIELD(granularity, 3, 2, rw, ErrorGranularity);
};

PCIEKIT_REGISTER(FlitLoggingFlits, FlitLogging, 0x14, std::uint32_t) {
  PCIEKIT_FIELD(count, 31, 0, ro, unsigned);
};

PCIEKIT_REGISTER(FlitLoggingInvalidFlits, FlitLogging, 0x18, std::uint16_t) {
  PCIEKIT_FIELD(count, 15, 0, ro, unsigned);
};

/// One for each lane.
PCIEKIT_REGISTER(FlitLoggingCorrectable, FlitLogging, 0x1c, std::uint16_t, .count = 16) {
  PCIEKIT_FIELD(count, 15, 0, ro, unsigned);
};

}  // namespace pciekit
