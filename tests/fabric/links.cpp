#include <doctest/doctest.h>

#include <pciekit/fabric/links.hpp>
#include <pciekit/sim/presets.hpp>

#include "support/fabrics.hpp"

using namespace pciekit;
using namespace pciekit::test;

namespace {

LinkHealth health_of(sim::Machine& machine) { return link_health(machine, survey(machine)); }

LinkState link_state(sim::Machine& machine, AnyAddress end) {
  const LinkHealth health = health_of(machine);
  REQUIRE(health.at(end) != nullptr);
  return health.at(end)->state;
}

void retrain(sim::Machine& machine, Address lower, LinkSpeed speed, unsigned lanes) {
  for (sim::Device* end : {&machine.device(lower), machine.parent_of(machine.device(lower))}) {
    end->set(LinkStatus::speed(speed), LinkStatus::width(lanes));
  }
}

}  // namespace

TEST_CASE("a link's bandwidth takes off its line coding") {
  CHECK(bandwidth({LinkSpeed::gt_2_5, 1}) == doctest::Approx(250e6));
  CHECK(bandwidth({LinkSpeed::gt_8, 16}) == doctest::Approx(15.754e9).epsilon(1e-4));
  CHECK(bandwidth({LinkSpeed::gt_32, 16}) == doctest::Approx(63.015e9).epsilon(1e-4));
  CHECK(bandwidth({static_cast<LinkSpeed>(9), 16}) == 0);
}

TEST_CASE("no preset has a sick link, and judging links writes nothing") {
  for (const auto& preset : sim::presets::fabrics) {
    auto machine = preset.build();
    const LinkHealth health = health_of(machine);
    CHECK(health.links.size() >= 2);
    CHECK(severity_of(health) == Severity::fine);
    CHECK(machine.writes().empty());
  }
}

TEST_CASE("a slower partner, an idle GPU, a speed cap and a downgrade are told apart") {
  auto machine = one_switch();
  CHECK(link_state(machine, gpu) == LinkState::full);
  CHECK(link_state(machine, drive_port) == LinkState::slower_partner);

  retrain(machine, gpu, LinkSpeed::gt_2_5, 16);
  CHECK(link_state(machine, gpu) == LinkState::idle);
  CHECK(severity_of(health_of(machine)) == Severity::fine);
  retrain(machine, gpu, LinkSpeed::gt_2_5, 8);
  CHECK(link_state(machine, gpu) == LinkState::downgraded);
  retrain(machine, gpu, LinkSpeed::gt_8, 16);
  CHECK(link_state(machine, gpu) == LinkState::downgraded);
  CHECK(severity_of(health_of(machine)) == Severity::fault);
  machine.device(gpu_port).set(LinkControl2::target_speed(LinkSpeed::gt_8));
  CHECK(link_state(machine, gpu) == LinkState::capped);

  retrain(machine, nic, LinkSpeed::gt_2_5, 16);
  CHECK(link_state(machine, nic) == LinkState::downgraded);
  retrain(machine, drive, LinkSpeed::gt_16, 2);
  CHECK(link_state(machine, drive) == LinkState::downgraded);

  machine.give_attribute(machine_attribute::hypervisor, "kvm");
  CHECK(link_state(machine, drive) == LinkState::unknown);
}

TEST_CASE("an empty slot is fine, and a card that cannot be reached is not") {
  auto machine = one_switch();
  sim::Device& port = machine.add("00:02.0", sim::parts::root_port);
  port.set(ExpressCapabilities::slot_implemented(true));
  port.set(LinkCapabilities::link_active_reporting(true));
  CHECK(link_state(machine, "00:02.0") == LinkState::empty);
  const Offset slot_status = port.offset_of<LinkCapabilities>() + 0x0e;
  port.memory().store(slot_status, Width::word, SlotStatus::card_present.mask);
  CHECK(link_state(machine, "00:02.0") == LinkState::down);
  CHECK(severity_of(health_of(machine)) == Severity::warning);

  port.set(LinkStatus::link_active(true));
  CHECK(link_state(machine, "00:02.0") == LinkState::unknown);

  machine.device(gpu).remove();
  CHECK(link_state(machine, gpu) == LinkState::down);
  CHECK(severity_of(health_of(machine)) == Severity::fault);
}

TEST_CASE("links that cannot be read are never fine") {
  auto machine = one_switch();
  machine.drop_privilege();
  const LinkHealth health = health_of(machine);
  CHECK(severity_of(health) == Severity::unknown);
  CHECK(health.at(gpu)->trouble.find("root") != std::string::npos);
}

TEST_CASE("a payload size that differs from the port's is reported") {
  auto machine = one_switch();
  machine.device(nic).set(DeviceControl::max_payload(PayloadSize::bytes_128));
  const LinkHealth health = health_of(machine);
  REQUIRE(health.mismatches.size() == 1);
  CHECK(health.mismatches[0].function == nic);
  CHECK(health.mismatches[0].bridge == nic_port);
  CHECK(severity_of(health) == Severity::warning);
}

TEST_CASE("errors count by their severity, and masked ones not at all") {
  auto machine = one_switch();
  sim::Device& device = machine.device(gpu);
  device.add<Aer>();
  const auto latch = [&]<class F>(const F& field) {
    device.memory().store(device.offset_of<typename F::Register>(), Width::dword, field.mask);
    return health_of(machine);
  };
  CHECK(latch(AerCorrectableStatus::advisory_non_fatal).errors.empty());
  CHECK(latch(AerCorrectableStatus::bad_tlp).errors.size() == 1);
  CHECK(severity_of(latch(AerUncorrectableStatus::unsupported_request)) == Severity::fine);
  CHECK(severity_of(latch(AerUncorrectableStatus::completion_timeout)) == Severity::warning);
  CHECK(severity_of(latch(AerUncorrectableStatus::malformed_tlp)) == Severity::fault);
  CHECK(severity_of(latch(AerUncorrectableStatus::internal)) == Severity::fine);

  device.give_attribute(attribute::aer_correctable, "RxErr 7\nTOTAL_ERR_COR 7");
  device.give_attribute(attribute::aer_fatal, "DLP 1\nTOTAL_ERR_FATAL 1");
  CHECK(health_of(machine).errors.at(0).counted.correctable == 7);
  CHECK(severity_of(health_of(machine)) == Severity::fault);
}
