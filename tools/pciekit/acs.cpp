#include <algorithm>
#include <cerrno>
#include <string>
#include <string_view>
#include <vector>

#include <pciekit/ops/acs.hpp>
#include <pciekit/report/acs_plan.hpp>

#include "context.hpp"
#include "route_arguments.hpp"

namespace pciekit::tool {
namespace {

constexpr std::string_view persist_hint =
    "\nUse 'pciekit acs persist' to set it at boot instead: Linux then forms its IOMMU groups to "
    "match.";

/// A warning about the routes is `p2p`'s to give: it does not make a plan any less complete.
Exit status_of(const AcsPlan& plan) {
  if (!plan.unreadable.empty()) return Exit::cannot_tell;
  return plan.outcome == Severity::warning ? Exit::fine : exit_for(plan.outcome);
}

void write_changes(report::JsonWriter& json, std::string_view key,
                   const std::vector<Change>& changes) {
  json.array(key, [&] {
    for (const Change& change : changes) json.value(to_string(change));
  });
}

class AcsPlanCommand final : public Subcommand {
  void declare(Parameters& parameters) override { arguments_.declare(parameters); }

  Exit run(Context& context) override {
    const RouteScope scope = arguments_.resolve(context);
    const AcsPlan plan = plan_acs(scope.fabric, scope.selection, scope.detection.profile);
    if (context.json()) {
      context.stream_json([&](report::JsonWriter& json) {
        report::write_profile(json, scope.detection);
        write_members(json, scope.fabric, plan);
      });
    } else {
      report::write_profile(context.out(), scope.detection);
      write_plan(context.out(), scope.fabric, plan);
    }
    return status_of(plan);
  }

  RouteArguments arguments_;
};

class AcsApplyCommand final : public Subcommand {
  void declare(Parameters& parameters) override { arguments_.declare(parameters); }

  Exit run(Context& context) override {
    Machine& machine = context.writable_machine();
    const RouteScope scope = arguments_.resolve(context);
    const AcsPlan plan = plan_acs(scope.fabric, scope.selection, scope.detection.profile);
    report::Output text(nullptr, context.out().colour());
    report::write_profile(text, scope.detection);
    write_plan(text, scope.fabric, plan);

    Applied applied;
    const bool forbidden = !plan.cost.dangers.empty() && !context.options().force;
    if (plan.changes.empty() || forbidden) {
      if (!context.json()) context.out().write(text.text());
      if (forbidden) refuse_dangers(plan);
      refuse_if_the_profile_objects(scope, plan);
    } else if (context.confirm(text.text())) {
      applied = carry_out(context, machine, plan);
    }
    if (context.json()) {
      context.stream_json([&](report::JsonWriter& json) {
        report::write_profile(json, scope.detection);
        write_members(json, scope.fabric, plan);
        write_changes(json, "applied", applied.changed);
      });
    }
    return status_of(plan);
  }

  static void refuse_dangers(const AcsPlan& plan) try {
    require_safe(plan);
  } catch (const Refused& refusal) {
    throw Refused(refusal.what() + std::string(persist_hint) + " Or add --force.");
  }

  /// Someone who names a route expects it to open, so a guessed profile must not pass for success.
  void refuse_if_the_profile_objects(const RouteScope& scope, const AcsPlan& plan) const {
    const auto redirected = [](const Route& route) { return route.verdict == Verdict::redirected; };
    if (!arguments_.named() || arguments_.profile_given() || plan.profile == Profile::bare_metal ||
        !std::ranges::all_of(plan.after, redirected)) {
      return;
    }
    throw Refused(
        fmt::format("the route stays redirected, as the {} profile intends: {}. To open it all the "
                    "same, add --profile bare-metal",
                    to_string(plan.profile), scope.detection.reason));
  }

  static Applied carry_out(Context& context, Machine& machine, const AcsPlan& plan) try {
    Journal journal = acs_journal(context);
    if (!context.options().force) require_still_safe(machine, plan);
    Applied applied = apply(machine, journal, changes_of(machine, plan));
    if (applied.stale_journal) {
      context.note("the journal of an earlier boot is now " + printable(*applied.stale_journal));
    }
    if (!context.json()) {
      context.out().print(report::Style::good, "Changed {}, and read each back.\n",
                          report::count_of(plan.changes.size(), "port"));
      context.out().write(
          "'pciekit acs undo' takes it back. A reboot or a suspend does too: see 'pciekit acs "
          "persist'.\n");
    }
    return applied;
  } catch (const TransactionFailed& failure) {
    if (failure.error_number() != EPERM) throw;
    throw Error(failure.what() + std::string(persist_hint));
  }

  RouteArguments arguments_;
};

class AcsUndoCommand final : public Subcommand {
  Exit run(Context& context) override {
    Machine& machine = context.writable_machine();
    Journal journal = acs_journal(context);
    const std::vector<Change> entries = undoable(machine, journal);
    std::string plan = "To put back:\n";
    for (const Change& entry : entries) plan += "  " + to_string(inverse(entry)) + '\n';

    Undone undone;
    if (entries.empty()) {
      if (!context.json())
        context.out().print("Nothing to undo: {} holds no change.\n", journal.where());
    } else if (context.confirm(plan)) {
      undone = undo(machine, journal,
                    context.options().force ? OtherHardware::drop : OtherHardware::refuse);
      for (const Change& change : undone.dropped)
        context.note("dropped, as its hardware is gone: " + to_string(change));
      if (!context.json())
        context.out().write(report::Style::good, "All are as they were, and were read back.\n");
    }
    if (context.json()) {
      context.stream_json([&](report::JsonWriter& json) {
        write_changes(json, "journal", entries);
        write_changes(json, "restored", undone.restored);
        write_changes(json, "dropped", undone.dropped);
      });
    }
    return Exit::fine;
  }
};

const Registration<AcsPlanCommand> acs_plan_command{
    "acs plan", "Show the ACS changes that peer routes need, and their cost",
    "It covers both directions: between FROM and TO, or by default between each GPU and the GPUs, "
    "NICs and NVMe drives under its switches. It writes nothing, so it works on a dump."};

const Registration<AcsApplyCommand> acs_apply_command{
    "acs apply", "Make the planned ACS changes, all or none",
    "The originals go to a journal first, each write is read back, and a failure rolls back. "
    "--force is needed where the plan touches a function bound to vfio, an external-facing port, "
    "or a function with PASID enabled."};

const Registration<AcsUndoCommand> acs_undo_command{
    "acs undo", "Put back what 'acs apply' changed since boot",
    "It refuses a journal of another boot or of other hardware. With --force it restores the "
    "functions that are still there, and drops the other entries."};

}  // namespace
}  // namespace pciekit::tool
