// Applying an ACS plan. `undo` in `ops/transaction.hpp` takes it back.
#pragma once

#include <cerrno>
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

/// Throws `Refused` if a function that the plan exposes has been bound to vfio since it was made.
inline void require_still_safe(Machine& machine, const AcsPlan& plan) {
  for (const Address address : plan.cost.exposed) {
    const auto function = machine.find(address);
    if (function && is_vfio(function->driver().value_or(""))) {
      throw Refused(to_string(Danger{Danger::Kind::vfio, address}) + "; plan again");
    }
  }
}

/// All of the plan's changes, each read back, or none. See `apply` in `ops/transaction.hpp`.
///
/// Throws `Refused` for a plan with dangers, unless they are accepted, and `Unreadable` for one
/// that had to leave routes out. To make the rest of such a plan, apply its `changes_of`.
inline Applied apply(Machine& machine, Journal& journal, const AcsPlan& plan,
                     Dangers dangers = Dangers::refuse) {
  if (!plan.unreadable.empty()) {
    const Cause& gap = plan.unreadable.front();
    throw Unreadable(gap.port, 0, ENODATA,
                     "nothing was changed, as the plan is incomplete: " + gap.trouble);
  }
  if (dangers == Dangers::refuse) {
    require_safe(plan);
    require_still_safe(machine, plan);
  }
  return apply(machine, journal, changes_of(machine, plan));
}

}  // namespace pciekit
