#include <algorithm>
#include <chrono>

#include <doctest/doctest.h>

#include <pciekit/ops/flr.hpp>

#include "support/reset_rig.hpp"

using namespace pciekit;
using namespace std::chrono_literals;
using doctest::Contains;

namespace {

struct OneFunction {
  explicit OneFunction(const sim::Part& part = sim::parts::gpu)
      : device(test::add_configured(machine, "01:00.0", part)) {}

  FlrReport flr(const FlrOptions& options = {}) {
    return function_level_reset(device, machine.clock(), test::reset_catalog(), options);
  }

  /// Where in the trace the last write to `offset` is.
  std::ptrdiff_t written_at(Offset offset) {
    const auto writes = machine.writes();
    const auto last = std::find_if(writes.rbegin(), writes.rend(),
                                   [&](const auto& write) { return write.offset == offset; });
    REQUIRE(last != writes.rend());
    return writes.rend() - last;
  }

  void check_refused(const char* reason) {
    CHECK_THROWS_WITH_AS(flr(), Contains(reason), Refused);
    CHECK(machine.writes().empty());
    CHECK(machine.clock().now() == 0ms);
  }

  sim::Machine machine;
  sim::Device& device;
};

}  // namespace

TEST_CASE_FIXTURE(OneFunction, "an FLR leaves every byte as it was, and keeps off for 100 ms") {
  const auto before = test::bytes_of(device);
  const FlrReport report = flr();
  CHECK(device.flr().count() == 1);
  CHECK(test::bytes_of(device) == before);
  CHECK(device.flr().early_accesses().empty());
  CHECK(machine.clock().now() == 100ms);
  CHECK(report.drained == true);
  CHECK(machine.writes().size() == report.restored.size() + 2);
}

TEST_CASE_FIXTURE(OneFunction, "a setting is restored before the one that relies on it") {
  flr();
  const auto at = [&]<class R>(R /*tag*/, unsigned index = 0) {
    return written_at(device.offset_of<R>(index));
  };
  CHECK(at(LtrMaxLatency{}) < at(DeviceControl2{}));
  CHECK(at(ResizableBarControl{}) < at(BaseAddress{}, 3));
  CHECK(at(MsiAddress{}) < at(MsiControl{}));
  CHECK(at(BaseAddress{}) < at(Command{}));
  CHECK(machine.writes().back().offset == device.offset_of<Command>());
}

TEST_CASE_FIXTURE(OneFunction, "BARs that hold anything after an FLR are restored, all of them") {
  const auto before = test::bytes_of(device);
  device.on_reset([&](Reset) {
    device.set_element(0, BaseAddress::value(0xdea00000));
    device.set_element(2, BaseAddress::value(0xc0000004));
  });
  flr();
  CHECK(test::bytes_of(device) == before);
  CHECK(device.flr().count() == 1);  // The trigger was not written back.
}

TEST_CASE_FIXTURE(OneFunction, "status that outlives an FLR is not cleared by the restore") {
  device.set(PowerManagementControl::pme_status(true), PowerManagementControl::data_select(2));
  flr();
  CHECK(device.get(PowerManagementControl::data_select) == 2);
  CHECK(device.get(PowerManagementControl::pme_status));
}

TEST_CASE_FIXTURE(OneFunction, "all ones for ever is a timeout, with no write after the trigger") {
  device.flr().never_return();
  CHECK_THROWS_AS(flr({.ready_limit = 2s}), ResetTimedOut);
  CHECK(machine.clock().now() == 2100ms);
  CHECK(machine.writes().back().offset == device.offset_of<DeviceControl>());
  CHECK(machine.writes().size() == 2);
}

TEST_CASE_FIXTURE(OneFunction, "retry status is waited out") {
  const auto before = test::bytes_of(device);
  device.flr().retry(3);
  flr();
  CHECK(std::ranges::count(machine.trace(), 0xffff0001, &sim::Transaction::value) == 3);
  CHECK(test::bytes_of(device) == before);
}

TEST_CASE_FIXTURE(OneFunction, "a VF, whose IDs always read ffff, is judged by Command") {
  device.set(Identification::vendor(0xffff), Identification::device(0xffff));
  device.flr().take(150ms);
  flr();
  CHECK(machine.clock().now() == 150ms);
  CHECK(device.get(Command::bus_master));
}

TEST_CASE_FIXTURE(OneFunction, "pending transactions drain before the trigger") {
  device.flr().keep_transactions_pending(30ms);
  CHECK(flr().drained == true);
  CHECK_FALSE(device.flr().cut_off_transactions());
  CHECK(machine.clock().now() == 130ms);
}

TEST_CASE_FIXTURE(OneFunction,
                  "a function that never drains is reset regardless, and that is said") {
  device.flr().keep_transactions_pending(1h);
  CHECK(flr().drained == false);
  CHECK(device.flr().count() == 1);
}

TEST_CASE_FIXTURE(OneFunction, "a function with Immediate Readiness is not waited for") {
  device.set(Status::immediate_readiness(true));
  flr();
  CHECK(machine.clock().now() == 0ms);
  CHECK(device.flr().count() == 1);
}

TEST_CASE_FIXTURE(OneFunction, "a function in D3hot is reset in D0, and put back to sleep") {
  device.set(PowerManagementControl::power_state(PowerState::d3_hot));
  const auto before = test::bytes_of(device);
  flr();
  CHECK(machine.writes().front().offset == device.offset_of<PowerManagementControl>());
  CHECK(test::bytes_of(device) == before);
}

TEST_CASE("a conventional function is reset through Advanced Features") {
  sim::Machine machine;
  sim::Device& usb = machine.add("00:1d.0", {.identity{0x8086, 0x1c26, 0x0c0320}});
  usb.add_bar({.address = 0xf0000000, .size = 1024});
  usb.add<AdvancedFeatures>(AdvancedFeaturesCapabilities::function_level_reset(true),
                            AdvancedFeaturesCapabilities::transactions_pending(true));
  const auto before = test::bytes_of(usb);
  usb.flr().keep_transactions_pending(20ms);
  function_level_reset(usb, machine.clock(), test::reset_catalog());
  CHECK(usb.flr().count() == 1);
  CHECK(machine.clock().now() == 120ms);
  CHECK(test::bytes_of(usb) == before);
}

TEST_CASE("an Intel 0a54 gets its extra 250 ms") {
  OneFunction drive(sim::parts::nvme.with_ids(0x8086, 0x0a54));
  drive.flr();
  CHECK(drive.machine.writes().at(2).time == 350ms);
}

TEST_CASE("an 82599 VF is reset though it does not advertise FLR") {
  OneFunction nic(sim::parts::nic.with_ids(0x8086, 0x10ed));
  nic.device.set(DeviceCapabilities::function_level_reset(false));
  nic.flr();
  CHECK(nic.device.flr().count() == 1);
}

TEST_CASE("what must not be reset is refused at once, with no write") {
  OneFunction(sim::parts::nic.with_ids(0x1022, 0x149c)).check_refused("known to be broken");
  OneFunction(sim::parts::nic.with_ids(0x1425, 0x4401)).check_refused("only the kernel's own");
  OneFunction gpu;
  SUBCASE("gone") {
    gpu.device.remove();
    gpu.check_refused("not responding");
    CHECK(gpu.machine.trace().size() == 1);
  }
  SUBCASE("bound") {
    gpu.device.give_attribute(attribute::driver, "nvidia");
    gpu.check_refused("the driver 'nvidia' is bound");
  }
  SUBCASE("unsupported") {
    gpu.device.set(DeviceCapabilities::function_level_reset(false));
    gpu.check_refused("does not support");
  }
  SUBCASE("a bridge, even one that advertises FLR") {
    gpu.device.set(HeaderType::layout(HeaderLayout::bridge));
    gpu.check_refused("it is a bridge");
  }
}

TEST_CASE("a quirk of one revision spares the others") {
  CHECK(reset_quirk({0xd063, 0x1000, 0}, 1));
  CHECK_FALSE(reset_quirk({0xd063, 0x1000, 0}, 2));
}

TEST_CASE_FIXTURE(OneFunction, "a PF with VFs needs force, which enables them again") {
  device.add<SrIov>(SrIovNumVfs::count(7), SrIovControl::vf_enable(true));
  check_refused("it has 7 VFs");
  const auto before = test::bytes_of(device);
  flr({.force = true});
  CHECK(test::bytes_of(device) == before);
  CHECK(written_at(device.offset_of<SrIovNumVfs>()) < written_at(device.offset_of<SrIovControl>()));
  CHECK(machine.clock().now() == 200ms);
}

TEST_CASE_FIXTURE(OneFunction, "an FLR that did not happen is a failure, and changes nothing") {
  const auto before = test::bytes_of(device);
  SUBCASE("the trigger is ignored") { device.flr().ignore_trigger(); }
  SUBCASE("all writes are dropped") { device.drop_writes(); }
  SUBCASE("lockdown") { machine.lock_down(); }
  CHECK_THROWS_AS(flr(), WriteFailed);
  CHECK(test::bytes_of(device) == before);
}

TEST_CASE_FIXTURE(OneFunction, "a BAR that cannot be restored is an error, and is not decoded") {
  device.on_reset([&](Reset) { device.implement_only(device.offset_of<BaseAddress>(), 0); });
  CHECK_THROWS_WITH_AS(flr(), Contains("wanted f0000000, found 00000000"), WriteFailed);
  CHECK_FALSE(device.get(Command::memory_space));
}

TEST_CASE_FIXTURE(OneFunction, "state that cannot be read whole is never reset away") {
  device.limit_view(standard_config_size);
  CHECK_THROWS_AS(flr(), Unreadable);
  CHECK(machine.writes().empty());
}
