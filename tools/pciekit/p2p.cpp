#include <algorithm>
#include <span>
#include <vector>

#include <pciekit/report/route_matrix.hpp>
#include <pciekit/report/routes.hpp>

#include "context.hpp"
#include "route_arguments.hpp"

namespace pciekit::tool {
namespace {

class PeerRoutesCommand final : public Subcommand {
  void declare(Parameters& parameters) override { arguments_.declare(parameters); }

  Exit run(Context& context) override {
    const RouteScope scope = arguments_.resolve(context);
    const Fabric& fabric = scope.fabric;
    const Profile profile = scope.detection.profile;
    const report::RouteMatrix matrix(fabric);
    const std::vector<Route> found = arguments_.named() ? arguments_.one_way(context, fabric)
                                                        : routes(fabric, matrix.selection());
    if (found.empty()) {
      throw InputError(
          "this machine has fewer than two GPUs, NICs and NVMe drives. Name a route's two ends to "
          "see it");
    }
    Severity worst = Severity::fine;
    for (const Route& route : found) worst = std::max(worst, severity_of(fabric, profile, route));

    if (context.json()) {
      context.stream_json([&](report::JsonWriter& json) {
        scope.write_profile(json);
        report::write_routes(json, "routes", fabric, profile, found);
      });
      return exit_for(worst);
    }
    report::Output& out = context.out();
    if (arguments_.named()) {
      for (const Route& route : found) report::write_route(out, fabric, profile, route);
    } else {
      matrix.write(out, profile, found);
    }
    scope.write_profile(out);
    if (worst == Severity::fault) out.write("'pciekit acs plan' shows what can be changed.\n");
    return exit_for(worst);
  }

  RouteArguments arguments_;
};

const Registration<PeerRoutesCommand> p2p_command{
    "p2p", "Show which peer-to-peer routes are direct",
    "Without FROM and TO, a matrix of the routes between GPUs and their peers; with them, each "
    "route from FROM to TO, hop by hop. A verdict describes configuration, not measured bandwidth. "
    "The exit status is 2 for a route that is blocked, or redirected against the profile; else 3 "
    "for one that cannot be read; else 1 for a warning."};

}  // namespace
}  // namespace pciekit::tool
