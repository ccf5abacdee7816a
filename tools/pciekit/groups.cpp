#include <algorithm>
#include <vector>

#include <pciekit/ops/kernel_command_line.hpp>
#include <pciekit/report/isolation.hpp>

#include "context.hpp"
#include "route_arguments.hpp"

namespace pciekit::tool {
namespace {

class GroupsCommand final : public Subcommand {
  void declare(Parameters& parameters) override {
    arguments_.declare(parameters);
    parameters.flag("--planned", planned_, "After a reboot with the parameter of 'acs persist'");
  }

  Exit run(Context& context) override {
    RouteScope scope = arguments_.resolve_all(context);
    if (planned_ || arguments_.named() || arguments_.profile_given()) {
      AcsTargets targets = acs_targets(scope.fabric, scope.selection, scope.detection.profile);
      const auto line = context.machine().attribute(machine_attribute::kernel_command_line);
      targets.merge(KernelCommandLine(line.value_or("")).targets(scope.fabric));
      scope.fabric = rebooted(scope.fabric, targets);
    }
    const std::vector<IommuGroup> groups = iommu_groups(scope.fabric);
    if (context.json()) {
      context.stream_json(
          [&](report::JsonWriter& json) { report::write_iommu_groups(json, "groups", groups); });
    } else {
      report::write_iommu_groups(context.out(), scope.fabric, groups);
    }
    return std::ranges::all_of(groups, &IommuGroup::certain) ? Exit::fine : Exit::cannot_tell;
  }

  RouteArguments arguments_;
  bool planned_ = false;
};

const Registration<GroupsCommand> groups_command{
    "groups", "Predict the IOMMU groups, a line each",
    "They follow from config space alone, so this works on a dump and with the IOMMU off. FROM and "
    "TO, or --profile, choose the plan and imply --planned. The exit status is 3 if a group "
    "depends on what cannot be read."};

}  // namespace
}  // namespace pciekit::tool
