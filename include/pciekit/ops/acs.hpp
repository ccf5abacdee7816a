// Applying an ACS plan. `undo` in `ops/transaction.hpp` takes it back.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <pciekit/fabric/acs_plan.hpp>
#include <pciekit/ops/transaction.hpp>

namespace pciekit {

/// The name of the journal that the command keeps for ACS.
inline constexpr std::string_view acs_journal_name = "acs";

/// Whether to go ahead despite a plan's dangers.
enum class Dangers : std::uint8_t { refuse, accept };

/// Throws `Refused` if the plan has dangers.
inline void require_safe(const AcsPlan& plan) {
  if (plan.cost.dangers.empty()) return;
  std::string message = "refusing to give up isolation that is in use:";
  for (const Danger& danger : plan.cost.dangers) message += "\n  " + to_string(danger);
  throw Refused(message);
}

/// Each write of the plan, after keeping its port awake: with an IOMMU, Linux turns redirection
/// back on whenever a port resumes from idle (pci_restore_state).
inline std::vector<Change> changes_of(Machine& machine, const AcsPlan& plan) {
  std::vector<Change> changes;
  for (const AcsChange& change : plan.changes) {
    const Function port = machine.at(change.port);
    const auto power = port.attribute(attribute::power_control);
    if (power && power != "on") {
      changes.push_back({change.port, change.identity,
                         AttributeChange{std::string(attribute::power_control), *power, "on"}});
    }
    const auto changed_bits = static_cast<std::uint32_t>(change.before.raw ^ change.after.raw);
    changes.push_back({change.port, change.identity,
                       RegisterChange{change.offset, Width::word, change.before.raw,
                                      change.after.raw, changed_bits}});
  }
  return changes;
}

/// All of the plan's changes, each read back, or none. See `apply` in `ops/transaction.hpp`.
/// Throws `Refused` for a plan with dangers, unless they are accepted.
inline Applied apply(Machine& machine, Journal& journal, const AcsPlan& plan,
                     Dangers dangers = Dangers::refuse) {
  if (dangers == Dangers::refuse) require_safe(plan);
  return apply(machine, journal, changes_of(machine, plan));
}

}  // namespace pciekit
