// Dynamic Power Allocation (PCIe Base 7.9.12).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct DynamicPower : ExtendedCapability<0x0016> {
  static constexpr std::string_view name = "dynamic_power";
  static constexpr std::string_view title = "Dynamic Power Allocation";
};

enum class TransitionUnit : std::uint8_t {};
constexpr std::string_view to_string(TransitionUnit unit) {
  return label(unit, {"1 ms", "10 ms", "100 ms"});
}

enum class AllocationScale : std::uint8_t {};
constexpr std::string_view to_string(AllocationScale scale) {
  return label(scale, {"10 W", "1 W", "0.1 W", "0.01 W"});
}

PCIEKIT_REGISTER(DynamicPowerCapability, DynamicPower, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(max_substate, 4, 0, ro, unsigned);
  PCIEKIT_FIELD(latency_unit, 9, 8, ro, TransitionUnit);
  PCIEKIT_FIELD(allocation_scale, 13, 12, ro, AllocationScale);
  PCIEKIT_FIELD(latency_0, 23, 16, ro, unsigned);
  PCIEKIT_FIELD(latency_1, 31, 24, ro, unsigned);
};

/// For each substate, which of the two latencies it has.
PCIEKIT_REGISTER(DynamicPowerLatencyIndicator, DynamicPower, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(substates, 31, 0, ro, Hex);
};

PCIEKIT_REGISTER(DynamicPowerStatus, DynamicPower, 0x0c, std::uint16_t) {
  PCIEKIT_FIELD(substate, 4, 0, ro, unsigned);
  PCIEKIT_RESERVED(7, 5, rsvdz);
  PCIEKIT_FIELD(control_enabled, 8, 8, rw1c, bool, .init = 1);
  PCIEKIT_RESERVED(15, 9, rsvdz);
};

PCIEKIT_REGISTER(DynamicPowerControl, DynamicPower, 0x0e, std::uint16_t) {
  PCIEKIT_FIELD(substate, 4, 0, rw, unsigned);
};

PCIEKIT_REGISTER(DynamicPowerAllocation, DynamicPower, 0x10, std::uint8_t) {
  PCIEKIT_FIELD(value, 7, 0, ro, unsigned);

  static unsigned elements(const auto& block) {
    return block.get(DynamicPowerCapability::max_substate) + 1;
  }
};

}  // namespace pciekit
