// Power Budgeting (PCIe Base 7.8.1).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/express_types.hpp>
#include <pciekit/pci/caps/power_management.hpp>

namespace pciekit {

struct PowerBudgeting : ExtendedCapability<0x0004> {
  static constexpr std::string_view name = "power_budgeting";
  static constexpr std::string_view title = "Power Budgeting";
};

enum class PowerCondition : std::uint8_t {};
constexpr std::string_view to_string(PowerCondition condition) {
  return label(condition, {"PME auxiliary", "auxiliary", "idle", "sustained",
                           "sustained in emergency", "maximum in emergency", "", "maximum"});
}

enum class PowerRail : std::uint8_t {};
constexpr std::string_view to_string(PowerRail rail) {
  return label(rail, {"12 V", "3.3 V", "1.5 V or 1.8 V", "", "", "", "", "thermal"});
}

PCIEKIT_REGISTER(PowerBudgetingSelect, PowerBudgeting, 0x04, std::uint8_t, .restore = false) {
  PCIEKIT_FIELD(index, 7, 0, rw, unsigned);
};

/// The selected entry, or zeros past the last one.
PCIEKIT_REGISTER(PowerBudgetingData, PowerBudgeting, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(value, 7, 0, ro, unsigned);
  PCIEKIT_FIELD(scale, 9, 8, ro, PowerScale);
  PCIEKIT_FIELD(substate, 12, 10, ro, unsigned);
  PCIEKIT_FIELD(state, 14, 13, ro, PowerState);
  PCIEKIT_FIELD(condition, 17, 15, ro, PowerCondition);
  PCIEKIT_FIELD(rail, 20, 18, ro, PowerRail);
};

PCIEKIT_REGISTER(PowerBudgetingCapability, PowerBudgeting, 0x0c, std::uint8_t) {
  PCIEKIT_FIELD(system_allocated, 0, 0, ro, bool);
};

}  // namespace pciekit
