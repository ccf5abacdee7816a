// Turns ACS redirection off between each GPU and its peers, as a tool of your own would.
//
//   disable_redirect           on a simulated HGX H100
//   disable_redirect --live    on this machine, as root; 'pciekit acs undo' takes it back
#include <cstdio>
#include <exception>
#include <string_view>

#include <pciekit/backend/sysfs.hpp>
#include <pciekit/fabric/survey.hpp>
#include <pciekit/ops/acs.hpp>
#include <pciekit/sim/presets.hpp>

namespace {

bool disable_redirect(pciekit::Machine& machine, pciekit::Journal journal) {
  const pciekit::AcsPlan plan = pciekit::plan_acs(pciekit::survey(machine));
  // It throws if a port cannot be read, a write fails, or isolation that is in use would be lost.
  for (const pciekit::Change& change : apply(machine, journal, plan).changed) {
    std::puts(to_string(change).c_str());
  }
  return plan.outcome <= pciekit::Severity::warning;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 2 && std::string_view(argv[1]) == "--live") {
    pciekit::SysfsMachine machine("/sys", pciekit::Mode::read_write);
    return disable_redirect(machine, {pciekit::default_state_folder, pciekit::acs_journal_name})
               ? 0
               : 1;
  }
  std::puts("On a simulated machine:");
  auto machine = pciekit::sim::presets::hgx_h100();
  return disable_redirect(machine, {}) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
