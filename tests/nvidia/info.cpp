#include <algorithm>

#include <doctest/doctest.h>

#include <pciekit/nvidia/info.hpp>
#include <pciekit/sim/nvidia/presets.hpp>

using namespace pciekit;
using namespace pciekit::nvidia;

TEST_CASE("inspect reads every simulated card without a gap or a write") {
  using namespace sim::cards;
  for (const sim::Card& card : {rtx3090, a100, h100, rtx4090, rtx5090, b200}) {
    auto machine = sim::presets::with_cards({card});
    const GpuInfo info = inspect(machine.at("01:00.0"));
    REQUIRE(info.gaps.empty());
    CHECK(info.chip->value == card.chip);
    CHECK(info.revision == "a1");
    CHECK(info.link == card.link);
    CHECK(info.booted->value);
    CHECK(info.memory_mebibytes->value == card.memory_mebibytes);
    if (info.rates) CHECK(info.rates->value == card.fused_rates);
    if (info.speed_select_open) CHECK_FALSE(info.speed_select_open->value);
    CHECK(machine.writes().empty());
  }
}

TEST_CASE("without BAR 0, inspect gives what config space tells and the reason") {
  auto machine = sim::presets::rtx5090();
  machine.device("01:00.0").set(Command::memory_space(false));
  const GpuInfo info = inspect(machine.at("01:00.0"));
  CHECK(info.chip->value == Chip::gb202);
  CHECK_FALSE(info.firewall_raised->value);
  CHECK_FALSE(info.revision.has_value());
  CHECK_FALSE(info.rates.has_value());
  CHECK(info.gaps.at(0) == "cannot reach BAR 0: memory decoding is off in its Command register");
  CHECK(machine.writes().empty());
}

TEST_CASE("one register that cannot be read costs inspect nothing else") {
  auto machine = sim::presets::b200();
  machine.device("01:00.0").bar(0).memory().store(0x88a828, Width::dword, 0xbadf5100);
  const GpuInfo info = inspect(machine.at("01:00.0"));
  CHECK_FALSE(info.initialized_by_driver.has_value());
  CHECK(info.gaps.at(0) == "BlackwellWpr2High reads badf5100 (privilege violation)");
  CHECK(info.confidential_mode->value == ConfidentialMode::off);
}

TEST_CASE("inspect does not wake a card") {
  auto machine = sim::presets::rtx3090();
  machine.device("01:00.0").give_attribute(attribute::power_state, "D3cold");
  const GpuInfo info = inspect(machine.at("01:00.0"));
  CHECK(machine.trace().empty());
  CHECK(info.chip->confidence == Confidence::inferred);
  CHECK(info.gaps.at(0) == "cannot reach BAR 0: it is in D3cold");
}

TEST_CASE("of an unknown chip inspect reads the identity and no more") {
  sim::Card volta = sim::cards::a100;
  volta.chip = Chip{0x140};
  auto machine = sim::presets::with_cards({volta});
  CHECK(inspect(machine.at("01:00.0")).gaps.at(0) == "only the identity of chip 140 is declared");
  CHECK(std::ranges::none_of(machine.trace(), [](const sim::Transaction& access) {
    return access.bar && access.offset > 0xa00;
  }));
}
