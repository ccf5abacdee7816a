#include <chrono>
#include <vector>

#include <doctest/doctest.h>

#include <pciekit/sim/load.hpp>
#include <pciekit/sim/presets.hpp>

using namespace pciekit;
using namespace std::chrono_literals;

TEST_CASE("a simulated register takes writes to its read-write bits alone") {
  sim::Machine machine;
  sim::Device& gpu = machine.add("01:00.0", sim::parts::gpu);
  gpu.store(0x00, Width::dword, 0);
  gpu.store(0x04, Width::word, 0xffff);
  gpu.store(0xf00, Width::dword, 0x1234);
  CHECK(gpu.load(0x00, Width::dword) == 0x233010de);
  CHECK(gpu.load(0x04, Width::word) == 0x07ff);
  CHECK(gpu.load(0xf00, Width::dword) == 0);
}

TEST_CASE("a careless dword write clears simulated status, and modify does not") {
  sim::Machine machine;
  sim::Device& gpu = machine.add("01:00.0", sim::parts::gpu);
  gpu.set(Status::received_master_abort(true));
  Function(gpu).header().modify(Command::bus_master(true));
  CHECK(gpu.get(Status::received_master_abort));
  gpu.store(0x04, Width::dword, gpu.load(0x04, Width::dword));
  CHECK_FALSE(gpu.get(Status::received_master_abort));
  CHECK(gpu.get(Command::bus_master));
}

TEST_CASE("a port takes only the ACS controls that it announces") {
  sim::Machine machine;
  sim::Device& port = machine.add("00:01.0", sim::parts::root_port.with_acs(0x081f, 0x170));
  port.store(0x176, Width::word, 0xffff);
  CHECK(port.value<AcsControl>().raw == 0x001f);
}

TEST_CASE("each kind of reset loses what the declarations say") {
  sim::Machine machine;
  sim::Device& gpu = machine.add("01:00.0", sim::parts::gpu);
  gpu.set(DeviceControl::relaxed_ordering(false), DeviceControl::auxiliary_power(true));
  gpu.reset(Reset::function);
  CHECK(gpu.get(DeviceControl::relaxed_ordering));
  CHECK(gpu.get(DeviceControl::max_payload) == PayloadSize::bytes_256);
  gpu.reset(Reset::conventional);
  CHECK(gpu.get(DeviceControl::max_payload) == PayloadSize::bytes_128);
  CHECK(gpu.get(DeviceControl::auxiliary_power));
  gpu.reset(Reset::power);
  CHECK_FALSE(gpu.get(DeviceControl::auxiliary_power));
  CHECK(gpu.get(ExpressCapabilities::version) == 2);
}

TEST_CASE("a simulated BAR answers sizing, and is silent while memory decoding is off") {
  sim::Machine machine;
  sim::Device& gpu = machine.add("01:00.0", sim::parts::gpu);
  gpu.add_bar({.index = 2,
               .kind = BarKind::memory_64,
               .prefetchable = true,
               .address = 0x2400000000,
               .size = 1ULL << 33})
      .memory()
      .store(0x1'0000'0000, Width::dword, 7);
  const std::vector<Bar> bars = bars_of(gpu);
  REQUIRE(bars.size() == 1);
  CHECK(bars[0].address == 0x2400000000);
  CHECK(bars[0].size == 1ULL << 33);

  const auto memory = open_bar(gpu, 2);
  CHECK(memory->load(0x1'0000'0000, Width::dword) == 7);
  gpu.set(PowerManagementControl::power_state(PowerState::d3_hot));
  CHECK_THROWS_WITH_AS(open_bar(gpu, 2), doctest::Contains("D3"), Unreadable);
  gpu.set(PowerManagementControl::power_state(PowerState::d0));
  gpu.reject_writes(EPERM);
  CHECK_THROWS_WITH_AS(open_bar(gpu, 2), doctest::Contains("locked down"), Unreadable);
  gpu.reject_writes(0);
  gpu.set(Command::memory_space(false));
  CHECK(memory->load(0x1'0000'0000, Width::dword) == 0xffffffff);
  CHECK_THROWS_WITH_AS(open_bar(gpu, 2), doctest::Contains("memory decoding is off"), Unreadable);

  for (const Offset offset : {0x10U, 0x18U, 0x1cU}) gpu.store(offset, Width::dword, 0xffffffff);
  CHECK(gpu.load(0x10, Width::dword) == 0);
  CHECK(gpu.load(0x18, Width::dword) == 0x0000000c);
  CHECK(gpu.load(0x1c, Width::dword) == 0xfffffffe);
}

TEST_CASE("a write hook sees the trigger that the register does not keep") {
  sim::Machine machine;
  sim::Device& port = machine.add("00:01.0", sim::parts::root_port);
  int retrained = 0;
  port.on_write<LinkControl>(
      [&](Value<LinkControl> written) { retrained += written[LinkControl::retrain] ? 1 : 0; });
  const auto express = Function(port).require<Express>();
  express.modify(LinkControl::retrain(true));
  express.modify(LinkControl::common_clock(true));
  CHECK(retrained == 1);
  CHECK_FALSE(port.get(LinkControl::retrain));
}

TEST_CASE("simulated faults look as they do on a live machine") {
  sim::Machine machine;
  sim::Device& port = machine.add("00:01.0", sim::parts::root_port);
  const auto acs = Function(port).require<Acs>();

  SUBCASE("a dropped write") {
    port.drop_writes();
    acs.modify(AcsControl::request_redirect(true));
    CHECK_FALSE(acs.get(AcsControl::request_redirect));
  }
  SUBCASE("lockdown") {
    machine.lock_down();
    CHECK_THROWS_WITH_AS(acs.modify(AcsControl::request_redirect(true)),
                         doctest::Contains("locked down"), WriteFailed);
  }
  SUBCASE("no privilege") {
    machine.drop_privilege();
    CHECK_THROWS_WITH_AS(static_cast<void>(Function(port).find<Acs>()),
                         doctest::Contains("needs root"), Unreadable);
  }
  SUBCASE("removal, after which modify writes nothing") {
    port.remove(1);
    CHECK_FALSE(acs.get(AcsControl::request_redirect));
    CHECK_THROWS_AS(acs.modify(AcsControl::request_redirect(true)), NotResponding);
    CHECK(machine.writes().empty());
  }
}

TEST_CASE("concurrent tasks take the virtual time of the longest, also if one throws") {
  sim::VirtualClock clock;
  const auto task = [&](std::size_t i) {
    if (i == 0) throw Error("first");
    clock.sleep_for(i * 10ms);
  };
  CHECK_THROWS_AS(clock.concurrently(4, task), Error);
  CHECK(clock.now() == 30ms);
}

TEST_CASE("a loaded copy has the bytes, the gaps and the behaviour of its source") {
  sim::Machine source = sim::presets::hgx_h100();
  source.device("1a:00.0").limit_view(standard_config_size);
  sim::Machine copy = sim::load(source, Catalog().add<Acs>());
  CHECK(copy.functions().size() == source.functions().size());
  CHECK_FALSE(copy.device("1a:00.0").try_load(0x100, Width::dword));
  CHECK(bars_of(copy.at("19:00.0")).at(1).size == 128ULL << 30);

  copy.at("17:01.0").require<Acs>().modify(AcsControl::request_redirect(false));
  CHECK(copy.device("17:01.0").value<AcsControl>().raw == 0x19);
  CHECK(source.device("17:01.0").value<AcsControl>().raw == 0x1d);
}

TEST_CASE("the simulated kernel turns redirection back on unless a port is kept awake") {
  sim::Machine machine = sim::presets::hgx_h100();
  sim::Device& port = machine.device("17:01.0");
  port.set(AcsControl::request_redirect(false));
  port.set_attribute(attribute::power_control, "on");
  sim::idle_and_wake(machine);
  CHECK(port.value<AcsControl>().raw == 0x19);
  SUBCASE("suspend") { sim::suspend_and_resume(machine); }
  SUBCASE("reboot") { sim::reboot(machine); }
  CHECK(port.value<AcsControl>().raw == 0x1d);
  CHECK(port.get(BusNumbers::secondary) == 0x19);
}

TEST_CASE("every preset's bus numbers lead to its functions") {
  for (const auto& preset : sim::presets::fabrics) {
    sim::Machine machine = preset.build();
    for (const auto& [address, device] : machine.devices()) {
      sim::Device* parent = machine.parent_of(*device);
      if (parent != nullptr) CHECK(parent->get(BusNumbers::secondary) == address.bus);
      for (; parent != nullptr; parent = machine.parent_of(*parent)) {
        CHECK(parent->get(BusNumbers::subordinate) >= address.bus);
      }
    }
  }
}

TEST_CASE("a fabric that no machine could have is refused") {
  sim::Machine machine;
  sim::Device& gpu =
      machine.add(machine.add("00:01.0", sim::parts::root_port), "01:00.0", sim::parts::gpu);
  sim::Device& other = machine.add("00:02.0", sim::parts::root_port);
  CHECK_THROWS_WITH(machine.add(gpu, "02:00.0", sim::parts::nic),
                    doctest::Contains("not a bridge"));
  CHECK_THROWS_WITH(machine.add(other, "01:00.1", sim::parts::nic), doctest::Contains("elsewhere"));
}
