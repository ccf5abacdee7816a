// Readiness Time Reporting (PCIe Base 7.9.16). `nanoseconds_of` joins a value and its scale.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/ltr.hpp>

namespace pciekit {

struct ReadinessTime : ExtendedCapability<0x0022> {
  static constexpr std::string_view name = "readiness_time";
  static constexpr std::string_view title = "Readiness Time Reporting";
};

PCIEKIT_REGISTER(ReadinessTimeReport1, ReadinessTime, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(reset_value, 8, 0, ro, unsigned);
  PCIEKIT_FIELD(reset_scale, 11, 9, ro, LatencyScale);
  PCIEKIT_FIELD(link_up_value, 20, 12, ro, unsigned);
  PCIEKIT_FIELD(link_up_scale, 23, 21, ro, LatencyScale);
  PCIEKIT_FIELD(valid, 31, 31, ro, bool);
};

PCIEKIT_REGISTER(ReadinessTimeReport2, ReadinessTime, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(flr_value, 8, 0, ro, unsigned);
  PCIEKIT_FIELD(flr_scale, 11, 9, ro, LatencyScale);
  PCIEKIT_FIELD(d3_hot_to_d0_value, 20, 12, ro, unsigned);
  PCIEKIT_FIELD(d3_hot_to_d0_scale, 23, 21, ro, LatencyScale);
};

}  // namespace pciekit
