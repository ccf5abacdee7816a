#include <cstdint>
#include <string>
#include <vector>

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <pciekit/fabric/acs_plan.hpp>
#include <pciekit/fabric/isolation.hpp>
#include <pciekit/fabric/survey.hpp>
#include <pciekit/ops/boot_parameter.hpp>
#include <pciekit/sim/presets.hpp>

#include "support/fabrics.hpp"

using namespace pciekit;
using namespace pciekit::test;
using doctest::Contains;

namespace {

std::string parameter_for(sim::Machine& machine, std::string_view release,
                          std::string_view command_line = "",
                          Profile profile = Profile::bare_metal) {
  const Fabric fabric = survey(machine);
  const AcsPlan plan = plan_acs(fabric, between(gpu, nic), profile);
  return boot_parameter(fabric, plan.targets, KernelRelease::of(release), command_line).text();
}

}  // namespace

TEST_CASE("each kernel release gets the option that works on it, or none") {
  const auto option = [](const char* release) { return acs_option_of(KernelRelease::of(release)); };
  for (const char* release : {"4.19.0", "5.15.0-91-generic", "6.1.0-40-amd64", "6.10.14"}) {
    CHECK(option(release) == AcsOption::disable_acs_redir);
  }
  for (const char* release : {"4.18.0", "6.11.0-19-generic", "6.12.22", "6.13.10", "6.14.1"}) {
    CHECK_FALSE(option(release));
  }
  for (const char* release : {"6.12.23+deb13-amd64", "6.13.11", "6.14.2", "6.15", "7.0.0"}) {
    CHECK(option(release) == AcsOption::config_acs);
  }
  CHECK_THROWS_WITH_AS(KernelRelease::of("latest"), Contains("'latest'"), InputError);
}

TEST_CASE("the parameter names ports by bridge path, and keeps the protections on") {
  auto machine = one_switch();
  CHECK(parameter_for(machine, "6.1") ==
        "pci=disable_acs_redir=0000:00:01.0/00.0/00.0;0000:00:01.0/00.0/01.0");
  CHECK(parameter_for(machine, "6.15") ==
        "pci=config_acs=x0100x1@0000:00:01.0/00.0/00.0;x0100x1@0000:00:01.0/00.0/01.0");
  CHECK_THROWS_WITH_AS(parameter_for(machine, "6.11"), Contains("broken"), Refused);
}

TEST_CASE("entries that the command line has for other ports are carried over") {
  auto machine = one_switch();
  const std::string text = parameter_for(
      machine, "6.1", "quiet pci=realloc,disable_acs_redir=02:00.0;02:02.0;pci:1022:1483 ro");
  CHECK(text.ends_with("/01.0;02:02.0;pci:1022:1483"));
  CHECK(text.find("02:00.0") == std::string::npos);
}

TEST_CASE("a kernel that can only clear redirection is refused a profile that needs more") {
  auto machine = one_switch();
  machine.device(gpu).set(AtsControl::enable(true));
  CHECK_THROWS_WITH_AS(parameter_for(machine, "6.1", "", Profile::vm_host), Contains("1x111x1"),
                       Refused);
  CHECK(parameter_for(machine, "6.15", "", Profile::vm_host).find("1x111x1@") != std::string::npos);
}

TEST_CASE("a parameter that Linux would cut short is refused") {
  auto machine = one_switch();
  CHECK_THROWS_WITH_AS(parameter_for(machine, "6.1", std::string(2000, 'x')), Contains("2047"),
                       Refused);
}

TEST_CASE("the command line is read as Linux reads it") {
  auto machine = one_switch();
  const Fabric fabric = survey(machine);
  const auto wanted = [&](std::string_view line) {
    const auto pattern = KernelCommandLine(line).pattern_for(fabric, fabric.at(nic_port));
    return pattern ? to_string(*pattern) : "nothing";
  };
  CHECK(wanted("pci=disable_acs_redir=02:01.0") == "x0x00xx");
  CHECK(wanted("pci=\"disable_acs_redir=02:00.0;00:01.0/00.0/01.0\"") == "x0x00xx");
  CHECK(wanted("pci=config_acs=1@pci:1000:0;0@02:01.0") == "xxxxxx1");
  CHECK(wanted("pci=config_acs=1x@02:01.0,disable_acs_redir=02:01.0") == "xxxxx1x");
  CHECK(wanted("pci=disable_acs_redir=02:01.0 pci=disable_acs_redir=02:00.0") == "nothing");
  CHECK(wanted("pci=config_acs=2@02:00.0;1@02:01.0") == "nothing");
  CHECK(wanted("-- pci=disable_acs_redir=02:01.0") == "nothing");
}

TEST_CASE("on any fabric, a boot with the parameter leaves nothing to plan") {
  CHECK(rc::check([](std::uint32_t seed, bool recent) {
    RandomFabric random(seed);
    const Fabric fabric = survey(random.machine);
    const Selection selection = gpu_peers(fabric);
    const AcsTargets targets = acs_targets(fabric, selection, Profile::bare_metal);
    RC_PRE(!targets.empty() && targets.size() < 30);
    const BootParameter parameter =
        boot_parameter(fabric, targets, KernelRelease::of(recent ? "6.15" : "6.1"));
    const AcsTargets parsed = KernelCommandLine(parameter.text()).targets(fabric);
    RC_ASSERT(parsed.size() == targets.size());
    RC_ASSERT(plan_acs(rebooted(fabric, parsed), selection, Profile::bare_metal).changes.empty());
  }));
}
