#include <chrono>

#include <doctest/doctest.h>

#include <pciekit/nvidia/gpu.hpp>
#include <pciekit/nvidia/state.hpp>
#include <pciekit/sim/nvidia/presets.hpp>

using namespace pciekit;
using namespace pciekit::nvidia;
using namespace std::chrono_literals;

namespace {

void reset_and_decode(sim::Device& card, Reset kind) {
  card.reset(kind);
  card.set(Command::memory_space(true));
}

}  // namespace

TEST_CASE("a simulated stock card drops writes to its selections, its mask and its fuses") {
  auto machine = sim::presets::rtx3090();
  sim::Registers& bar = machine.device("01:00.0").bar(0);
  for (const Offset offset : {0x82381cU, 0x823820U, 0x823804U, 0x8207d8U, 0x823818U}) {
    const std::uint32_t before = bar.load(offset, Width::dword);
    bar.store(offset, Width::dword, ~before);
    CHECK(bar.load(offset, Width::dword) == before);
  }
  CHECK(bar.load(0x823804, Width::dword) == 0xffffff8f);
  CHECK(bar.load(0x8207d8, Width::dword) == 1);
  CHECK(bar.load(0x8207ec, Width::dword) == 1);
}

TEST_CASE("a simulated override shows after a reset, and outlasts FLR but not a loss of power") {
  auto machine = sim::presets::rtx3090_open();
  sim::Device& card = machine.device("01:00.0");
  const Gpu gpu(card);
  const auto bar0 = gpu.require<Ga10x>();
  bar0.modify(SpeedSelect0::fmla32(Override::full), SpeedSelect0::ffma(override_to(Rate::eighth)));
  CHECK(bar0.read<SpeedReadout>().raw == 0x00400080);
  for (int resets = 0; resets < 2; ++resets) {
    reset_and_decode(card, Reset::function);
    CHECK(bar0.get(SpeedReadout::fmla32) == Rate::full);
    CHECK(bar0.get(SpeedReadout::ffma) == Rate::eighth);
    CHECK(bar0.get(SpeedReadout::imla4) == Rate::half);
  }
  reset_and_decode(card, Reset::power);
  CHECK(bar0.read<SpeedReadout>().raw == 0x00400080);
  CHECK_FALSE(enabled(bar0.get(SpeedSelect0::fmla32)));
}

TEST_CASE("a simulated card boots on the virtual clock, and a reset removes WPR2") {
  sim::Card used = sim::cards::rtx3090;
  used.initialized_by_driver = true;
  auto machine = sim::presets::with_cards({used});
  sim::Device& card = machine.device("01:00.0");
  const Gpu gpu(card);
  const auto bar0 = gpu.require<Ga10x>();
  CHECK(booted(bar0));
  CHECK(initialized_by_driver(bar0));
  reset_and_decode(card, Reset::function);
  machine.clock().sleep_for(used.boot_time - 1ns);
  CHECK_FALSE(booted(bar0));
  CHECK_THROWS_AS(static_cast<void>(bar0.read<GfwBoot>()), ErrorRead);
  machine.clock().sleep_for(1ns);
  CHECK(booted(bar0));
  CHECK_FALSE(initialized_by_driver(bar0));
}

TEST_CASE("a simulated Blackwell card's BAR 0 reads all ones until its firewall falls") {
  for (const sim::Card& model : {sim::cards::b200, sim::cards::rtx5090}) {
    auto machine = sim::presets::with_cards({model});
    sim::Device& card = machine.device("01:00.0");
    reset_and_decode(card, Reset::function);
    CHECK(card.bar(0).load(0, Width::dword) == 0xffffffff);
    CHECK_THROWS_WITH(Gpu{card}, "0000:01:00.0: cannot reach BAR 0: its firewall is raised");
    machine.clock().sleep_for(model.firewall_time);
    CHECK(Gpu(card).chip() == model.chip);
  }
}
