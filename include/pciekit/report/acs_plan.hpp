// An ACS plan with its effect and its cost, as text and as JSON.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <pciekit/fabric/acs_plan.hpp>
#include <pciekit/report/routes.hpp>
#include <pciekit/report/severity.hpp>

namespace pciekit::report {

/// `clear request_redirect, completion_redirect`.
inline std::string describe(const AcsChange& change) {
  const std::uint32_t cleared = change.before.raw & ~std::uint32_t{change.after.raw};
  const std::uint32_t set = change.after.raw & ~std::uint32_t{change.before.raw};
  std::vector<std::string> parts;
  if (cleared != 0) parts.push_back("clear " + acs_controls_text(cleared));
  if (set != 0) parts.push_back("set " + acs_controls_text(set));
  return fmt::format("{}", fmt::join(parts, "; "));
}

inline void write_cost(Output& out, const AcsCost& cost) {
  if (!cost.opened.empty()) {
    std::vector<std::string> names;
    names.reserve(cost.opened.size());
    for (const Route& route : cost.opened)
      names.push_back(fmt::format("{} -> {}", route.from, route.to));
    out.print("It also opens {}: {}\n", count_of(names.size(), "other route"), some_of(names, 2));
  }
  if (!cost.overstated_groups.empty()) {
    out.print("Until a reboot, these IOMMU groups overstate isolation: {}\n",
              some_of(cost.overstated_groups, 12));
  }
  for (const Danger& danger : cost.dangers) {
    out.write(Style::bad, "danger: ");
    out.print("{}\n", to_string(danger));
  }
}

inline void write_plan(Output& out, const Fabric& fabric, const AcsPlan& plan) {
  if (plan.before.empty() && plan.changes.empty() && plan.unreadable.empty()) {
    return out.write(
        "No GPU shares a switch with a GPU, NIC or NVMe drive, so there is nothing to change.\n"
        "To clear a route through the root complex, name its two ends.\n");
  }
  if (!plan.before.empty())
    out.print("Routes before: {}\n", tally(out, fabric, plan.profile, plan.before));
  if (plan.changes.empty()) {
    out.write(plan.unreadable.empty() ? "No port needs a change.\n"
                                      : "No change can be planned.\n");
  } else {
    Table table{"port", "offset", "before", "after"};
    for (const AcsChange& change : plan.changes) {
      table.add({change.port, hex(change.offset), hex(change.before.raw, 4),
                 hex(change.after.raw, 4), describe(change)});
    }
    table.write(out, "  ");
    out.print("Routes after:  {}\n", tally(out, fabric, plan.profile, plan.after));
  }
  CauseList gaps;
  gaps.add(plan.unreadable);
  gaps.write(out, out.styled(Style::unknown, "left out: "));
  CauseList blocks;
  for (const Route& route : plan.after) {
    if (route.verdict == Verdict::blocked) blocks.add(route.causes);
  }
  blocks.write(out, out.styled(Style::bad, "still blocked: "));
  write_caveats(out, plan.profile, plan.after);
  write_cost(out, plan.cost);
}

/// Members of the object that `json` has open.
inline void write_members(JsonWriter& json, const Fabric& fabric, const AcsPlan& plan) {
  const auto each = [&](std::string_view key, const auto& items, auto members) {
    json.array(key, [&] {
      for (const auto& item : items) json.object([&] { members(item); });
    });
  };
  each("changes", plan.changes, [&](const AcsChange& change) {
    json.member("port", change.port);
    json.member("offset", change.offset);
    json.member("before", change.before.raw);
    json.member("after", change.after.raw);
  });
  write_routes(json, "routes_before", fabric, plan.profile, plan.before);
  write_routes(json, "routes_after", fabric, plan.profile, plan.after);
  each("unreadable", plan.unreadable, [&](const Cause& gap) { write_members(json, gap); });
  each("also_opens", plan.cost.opened, [&](const Route& route) {
    json.member("from", route.from);
    json.member("to", route.to);
  });
  json.array("overstated_iommu_groups", [&] {
    for (const unsigned group : plan.cost.overstated_groups) json.value(group);
  });
  each("dangers", plan.cost.dangers, [&](const Danger& danger) {
    json.member("code", to_string(danger.kind));
    json.member("function", danger.function);
  });
}

}  // namespace pciekit::report
