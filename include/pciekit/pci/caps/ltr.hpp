// Latency Tolerance Reporting (PCIe Base 7.8.2).
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct Ltr : ExtendedCapability<0x0018> {
  static constexpr std::string_view name = "ltr";
  static constexpr std::string_view title = "Latency Tolerance Reporting";
};

enum class LatencyScale : std::uint8_t {};
constexpr std::string_view to_string(LatencyScale scale) {
  return label(scale, {"1 ns", "32 ns", "1024 ns", "32768 ns", "1048576 ns", "33554432 ns"});
}

/// Nothing if the scale is a reserved one.
constexpr std::optional<std::uint64_t> nanoseconds_of(unsigned value, LatencyScale scale) {
  if (to_string(scale).empty()) return std::nullopt;
  return std::uint64_t{value} << (5 * static_cast<unsigned>(scale));
}

/// One register, because some devices take only dword writes here (Linux, pci_save_ltr_state).
PCIEKIT_REGISTER(LtrMaxLatency, Ltr, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(snoop_value, 9, 0, rw, unsigned);
  PCIEKIT_FIELD(snoop_scale, 12, 10, rw, LatencyScale);
  PCIEKIT_FIELD(no_snoop_value, 25, 16, rw, unsigned);
  PCIEKIT_FIELD(no_snoop_scale, 28, 26, rw, LatencyScale);
};

}  // namespace pciekit
