#include <cstdint>
#include <random>
#include <ranges>
#include <vector>

#include <doctest/doctest.h>
#include <range/v3/view/filter.hpp>

#include <pciekit/sim/machine.hpp>

using namespace pciekit;

static_assert(std::ranges::view<CapabilityRange> && std::ranges::forward_range<CapabilityRange>);

namespace {

struct WalkFixture {
  sim::Machine machine;
  sim::Device& port = machine.add("00:01.0", sim::parts::root_port.with_acs(0x1f, 0x170));
  Function function = port;

  void poke(Offset offset, Width width, std::uint32_t value) {
    port.memory().store(offset, width, value);
  }

  std::vector<Offset> offsets(WalkEnd expected) {
    std::vector<Offset> found;
    CapabilityWalk walk(port);
    while (const auto entry = walk.next()) found.push_back(entry->offset);
    CHECK(walk.end() == expected);
    return found;
  }
};

using Offsets = std::vector<Offset>;

}  // namespace

TEST_CASE_FIXTURE(WalkFixture, "a walk gives both lists, and goes on past a null capability") {
  CHECK(offsets(WalkEnd::complete) == Offsets{0x40, 0x50, 0x100, 0x170});
  CHECK(function.require<Acs>().base() == 0x170);
  CHECK_FALSE(function.find<Ats>());
  CHECK_FALSE(function.find<Acs>(1));
  CHECK_THROWS_AS(static_cast<void>(function.require<Ats>()), Refused);
}

TEST_CASE_FIXTURE(WalkFixture, "the capability view reads only as far as it is taken") {
  auto express = function.capabilities() | ranges::views::filter([](const CapabilityEntry& entry) {
                   return entry.id == Express::id;
                 });
  CHECK((*express.begin()).offset == 0x50);
  CHECK(machine.trace().size() == 5);
}

TEST_CASE_FIXTURE(WalkFixture,
                  "a function that reads all ones is not responding, and has no capabilities") {
  port.remove();
  CHECK(offsets(WalkEnd::not_responding).empty());
  CHECK_THROWS_AS(static_cast<void>(function.find<Acs>()), NotResponding);
}

TEST_CASE("a function that dies at any step of a search is never found to lack the capability") {
  for (std::size_t accesses = 0; accesses < 7; ++accesses) {
    WalkFixture fixture;
    fixture.port.remove(accesses);
    CAPTURE(accesses);
    CHECK_THROWS_AS(static_cast<void>(fixture.function.find<Ats>()), NotResponding);
  }
}

TEST_CASE_FIXTURE(WalkFixture, "missing bytes are unreadable, not absent") {
  port.limit_view(0x100);
  CHECK(offsets(WalkEnd::unreadable) == Offsets{0x40, 0x50});
  CHECK_THROWS_AS(static_cast<void>(function.find<Acs>()), Unreadable);
  CHECK_THROWS_AS(static_cast<void>(std::ranges::distance(function.capabilities())), Unreadable);

  SUBCASE("but conventional PCI has no extended list to miss") {
    poke(0x41, Width::byte, 0);
    CHECK_FALSE(function.find<Acs>());
  }
}

TEST_CASE_FIXTURE(WalkFixture,
                  "zeros, ones or a repeat of the header at 100 are an empty extended list") {
  for (const std::uint32_t first : {0U, 0xffffffffU, 0x352a8086U}) {
    poke(0x100, Width::dword, first);
    CHECK(offsets(WalkEnd::complete) == Offsets{0x40, 0x50});
  }
}

TEST_CASE_FIXTURE(WalkFixture, "a loop or a wild pointer is a finding") {
  SUBCASE("a standard loop, which spares the extended list") {
    poke(0x51, Width::byte, 0x40);
    CHECK(offsets(WalkEnd::loop) == Offsets{0x40, 0x50, 0x100, 0x170});
  }
  SUBCASE("an extended loop") {
    poke(0x172, Width::word, 0x1001);
    CHECK(offsets(WalkEnd::loop).size() == 4);
    CHECK_THROWS_WITH_AS(static_cast<void>(function.find<Ats>()),
                         doctest::Contains("loops back to offset 100"), Unreadable);
  }
  SUBCASE("a pointer into the header") {
    poke(0x41, Width::byte, 0x10);
    CHECK(offsets(WalkEnd::broken) == Offsets{0x40});
  }
}

TEST_CASE("a CardBus bridge has its first pointer at 14") {
  sim::Machine machine;
  sim::Device& bridge =
      machine.add_bare(address_of("01:00.0"), {0x1217, 0x7136, 0x060700}, HeaderLayout::cardbus);
  const Offset base = bridge.add<PowerManagement>();
  CHECK(bridge.load(0x14, Width::byte) == base);
  CHECK(Function(bridge).require<PowerManagement>().base() == base);
}

TEST_CASE_FIXTURE(WalkFixture, "a standard capability cannot reach into extended space") {
  poke(0x41, Width::byte, 0xf8);
  poke(0xf8, Width::dword, 0x00420010);
  CHECK_THROWS_WITH_AS(static_cast<void>(function.require<Express>().read<DeviceControl>()),
                       doctest::Contains("malformed"), Unreadable);
}

TEST_CASE_FIXTURE(WalkFixture, "a walk over any bytes ends within the number of dwords") {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    for (Offset at = 0x54; at < extended_config_size; at += 4)
      poke(at, Width::dword, static_cast<std::uint32_t>(random()));
    poke(0x51, Width::byte, static_cast<std::uint32_t>(random()));
    machine.clear_trace();
    for (CapabilityWalk walk(port); const auto entry = walk.next();) {
      REQUIRE(entry->offset < entry->id.list_end());
    }
    REQUIRE(machine.trace().size() <= extended_config_size / 4);
  }
}
