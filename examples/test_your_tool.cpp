// Unit tests for a function of your own, against simulated config space.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <pciekit/pci/caps/acs.hpp>
#include <pciekit/sim/presets.hpp>

using namespace pciekit;

namespace {

/// The code under test. It takes a `Function`, so it runs unchanged on any backend.
bool allow_peer_traffic(Function port) {
  const auto acs = port.find<Acs>();
  if (!acs) return true;
  acs->modify(AcsControl::request_redirect(false), AcsControl::completion_redirect(false));
  return !acs->get(AcsControl::request_redirect);
}

}  // namespace

TEST_CASE("it clears redirection with one 16-bit write, and keeps source validation") {
  auto machine = sim::presets::hgx_h100();
  sim::Device& port = machine.device("17:01.0");

  CHECK(allow_peer_traffic(port));

  CHECK_FALSE(port.get(AcsControl::request_redirect));
  CHECK(port.get(AcsControl::source_validation));
  REQUIRE(machine.writes().size() == 1);
  CHECK(machine.writes()[0].width == Width::word);
}

TEST_CASE("it notices a hypervisor that drops the write") {
  auto machine = sim::presets::hgx_h100();
  machine.device("17:01.0").drop_writes();
  CHECK_FALSE(allow_peer_traffic(machine.at("17:01.0")));
}

TEST_CASE("it does not take an unreadable port for one without ACS") {
  sim::Machine machine;
  sim::Device& port = machine.add("00:01.0", sim::parts::root_port);
  machine.drop_privilege();
  CHECK_THROWS_AS(allow_peer_traffic(port), Unreadable);
}
