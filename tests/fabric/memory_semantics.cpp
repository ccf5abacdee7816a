#include <cstdint>
#include <vector>

#include <doctest/doctest.h>

#include <pciekit/fabric/memory_semantics.hpp>

#include "support/fabrics.hpp"

using namespace pciekit;
using namespace pciekit::test;

namespace {

MemorySemantics semantics_of(sim::Machine& machine, Address from, Address to) {
  const Fabric fabric = survey(machine);
  return memory_semantics(machine, fabric, route(fabric, from, to));
}

}  // namespace

TEST_CASE("the bottleneck lies on the way that requests take") {
  auto machine = one_switch();
  CHECK(semantics_of(machine, gpu, drive).bottleneck.get()->where == drive);

  for (const AnyAddress end : {AnyAddress(root_port), AnyAddress("01:00.0")}) {
    machine.device(end).set(LinkStatus::width(1));
  }
  CHECK(semantics_of(machine, gpu, nic).bottleneck.get()->running.lanes == 1);
  set_acs(machine, gpu_port, 0x11);
  CHECK(semantics_of(machine, gpu, nic).bottleneck.get()->running.lanes == 16);
}

TEST_CASE("atomics need a requester, routing, no egress blocking and a completer") {
  auto machine = one_switch();
  set_acs(machine, nic_port, 0x11);
  const auto atomics = [&] { return semantics_of(machine, nic, gpu).atomics; };
  CHECK(atomics().not_routing == std::vector{gpu_port, nic_port});

  for (const Address port : {gpu_port, nic_port}) {
    machine.device(port).set(DeviceCapabilities2::atomic_routing(true));
  }
  machine.device(nic).set(DeviceControl2::atomic_requester(true));
  CHECK(atomics().usable() == false);
  machine.device(gpu).set(DeviceCapabilities2::atomic_completer_64(true));
  CHECK(atomics().widths == std::vector{64U});
  CHECK(atomics().usable() == true);

  machine.device(nic_port).set(DeviceControl2::atomic_egress_blocking(true));
  CHECK(atomics().usable() == true);
  machine.device(gpu_port).set(DeviceControl2::atomic_egress_blocking(true));
  CHECK(atomics().blocking == std::vector{gpu_port});
  CHECK(atomics().usable() == false);
}

TEST_CASE("a route tells the source's address features and the target's window") {
  auto machine = one_switch();
  machine.device(nic).set(AtsControl::enable(true));
  machine.device(nic).add<Pri>();
  constexpr unsigned bytes_256m = 8;
  machine.device(gpu).add<ResizableBar>(ResizableBarControl::bar_count(1),
                                        ResizableBarControl::bar(2),
                                        ResizableBarControl::size(static_cast<BarSize>(bytes_256m)),
                                        ResizableBarCapability::sizes(1U << bytes_256m | 1U << 15));

  const MemorySemantics semantics = semantics_of(machine, nic, gpu);
  CHECK(semantics.ats == Feature::on);
  CHECK(semantics.pri == Feature::off);
  CHECK(semantics.pasid == Feature::absent);
  REQUIRE(semantics.window);
  CHECK(semantics.window->bar == 2);
  CHECK(semantics.window->size == 256 << 20);
  CHECK(semantics.window->resizable_to.is({256 << 20, 32ULL << 30}));
}

TEST_CASE("a route that cannot be read promises nothing") {
  auto machine = one_switch();
  machine.drop_privilege();
  const MemorySemantics semantics = semantics_of(machine, nic, gpu);
  CHECK(semantics.bottleneck.unknown());
  CHECK_FALSE(semantics.atomics.usable().has_value());
  CHECK(semantics.ats == Feature::unknown);
}
