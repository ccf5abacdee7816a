#include <optional>
#include <string>
#include <utility>

#include <pciekit/posix/file.hpp>
#include <pciekit/report/check.hpp>
#include <pciekit/report/prometheus.hpp>

#include "context.hpp"
#include "route_arguments.hpp"

namespace pciekit::tool {
namespace {

class CheckCommand final : public Subcommand {
  void declare(Parameters& parameters) override {
    arguments_.declare_profile(parameters);
    parameters.option("--prometheus", "FILE", metrics_, "Also replace this node_exporter textfile")
        .completes_files();
  }

  Exit run(Context& context) override {
    const Checkup checkup = make_check(context);
    publish(context, [&](report::Output& out) { report::write_metrics(out, checkup); });
    if (context.json()) {
      context.stream_json([&](report::JsonWriter& json) { report::write_members(json, checkup); });
    } else {
      report::write_checkup(context.out(), checkup);
      report::write_profile(context.out(), checkup.detection);
    }
    return exit_for(checkup.severity());
  }

  Checkup make_check(Context& context) const try {
    Fabric fabric = survey(context.machine());
    Detection detection = arguments_.profile(fabric);
    return check(context.machine(), std::move(fabric), std::move(detection),
                 acs_journal(context).read());
  } catch (const Error&) {
    // The last good result must not go on standing for a machine that cannot be read.
    publish(context,
            [](report::Output& out) { report::write_status_metric(out, Severity::unknown); });
    throw;
  }

  template <class Write>
  void publish(Context& context, const Write& write) const {
    if (!metrics_ || context.options().dry_run) return;
    report::Output text;
    write(text);
    if (context.simulated()) {
      text.write(
          "# HELP pciekit_simulated These figures are not from real hardware.\n"
          "# TYPE pciekit_simulated gauge\npciekit_simulated 1\n");
    }
    posix::replace_file(*metrics_, text.text());
  }

  RouteArguments arguments_;
  std::optional<std::string> metrics_;
};

const Registration<CheckCommand> check_command{
    "check", "Check routes, ACS settings, isolation and links, for monitoring",
    "It writes nothing to the machine. The first line sums up; each finding has a stable code and "
    "a next step. The exit status is that of the worst finding, and notes do not count."};

}  // namespace
}  // namespace pciekit::tool
