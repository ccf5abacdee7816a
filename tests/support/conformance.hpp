// What every backend must do. It asks only for a machine with at least one PCI Express function
// whose 4096 bytes are readable.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include <doctest/doctest.h>

#include <pciekit/pci/caps/express.hpp>
#include <pciekit/pci/machine.hpp>

namespace pciekit::test {

inline void check_listing(Machine& machine) {
  const auto functions = machine.functions();
  REQUIRE_FALSE(functions.empty());
  for (std::size_t index = 0; index < functions.size(); ++index) {
    const Address address = functions[index].address();
    CHECK((index == 0 || functions[index - 1].address() < address));
    CHECK(&machine.at(address).config() == &functions[index].config());
  }
  CHECK_FALSE(machine.find({.domain = 0x7654}));
  CHECK_THROWS_AS(machine.at("7654:00:00.0"), InputError);
  CHECK_FALSE(machine.attribute("no_such_attribute"));
  CHECK_FALSE(functions.front().attribute("no_such_attribute"));
}

/// Returns how many bytes the function has.
inline std::size_t check_reads(Function function) {
  INFO(to_string(function.address()));
  Space& config = function.config();
  std::array<std::uint8_t, extended_config_size> bytes{};
  const std::size_t size = config.read(0, bytes);
  REQUIRE(size >= header_size);

  // Every width sees the same little-endian bytes as a block read, at both ends.
  for (const Offset offset : {Offset{0}, Offset{8}, size - 4}) {
    const std::uint32_t dword = config.load(offset, Width::dword);
    CHECK(dword == load_little_endian(std::span(bytes).subspan(offset, 4)));
    CHECK(config.load(offset + 2, Width::word) == dword >> 16);
    CHECK(config.load(offset + 1, Width::byte) == (dword >> 8 & 0xff));
    CHECK(config.known_bits(offset, Width::dword) == 0xffffffff);
  }

  // What lies past the end is lacking: never zeros, never ones.
  CHECK(config.read(size - 4, std::span(bytes).first(16)) == 4);
  for (const Offset offset : {size, extended_config_size, Offset{1} << 31}) {
    CHECK_FALSE(config.try_load(offset, Width::byte));
    CHECK(config.read(offset, std::span(bytes).first(4)) == 0);
    CHECK_THROWS_AS(config.load(offset, Width::dword), Unreadable);
  }
  CHECK(config.why_unreadable(size).address() == function.address());
  CHECK_THROWS_AS(config.load(1, Width::word), AccessError);
  CHECK_THROWS_AS(config.load(2, Width::dword), AccessError);

  CHECK(function.responding());
  const Identity identity = function.identity();
  CHECK(identity.class_code == config.load(ClassCode::Position::value, Width::dword) >> 8);
  const auto vendor = function.header().get(Identification::vendor);
  CHECK((vendor == identity.vendor || vendor == 0xffff));
  return size;
}

/// Reads alone.
inline void check_conformance(Machine& machine) {
  check_listing(machine);
  bool saw_express = false;
  for (const Function function : machine.functions()) {
    if (check_reads(function) != extended_config_size) continue;
    CapabilityWalk walk(function.config());
    while (walk.next()) continue;
    CHECK(walk.end() == WalkEnd::complete);
    saw_express = saw_express || function.find<Express>().has_value();
  }
  CHECK(saw_express);
}

/// For a machine that was opened read-only, or has no way to write.
inline void check_refuses_writes(Function function) {
  Space& config = function.config();
  const std::uint32_t before = config.load(CacheLineSize::Position::value, Width::byte);
  CHECK_THROWS_AS(config.store(CacheLineSize::Position::value, Width::byte, before ^ 0x10),
                  WriteFailed);
  CHECK_THROWS_AS(function.set_attribute(attribute::power_control, "on"), WriteFailed);
  CHECK(config.load(CacheLineSize::Position::value, Width::byte) == before);
}

/// Changes a bridge's memory window and puts it back, so nothing below it may be in use.
inline void check_writes(Function bridge) {
  Space& config = bridge.config();
  constexpr Offset window = MemoryWindow::Position::value;
  const std::uint32_t original = config.load(window, Width::dword);
  const std::uint32_t neighbour = config.load(window + 4, Width::dword);

  // The base stays above the limit, so the window is shut throughout.
  config.store(window, Width::dword, 0x1230'ffe0);
  CHECK(config.load(window, Width::dword) == 0x1230'ffe0);
  config.store(window, Width::word, 0xabc0);
  CHECK(config.load(window, Width::dword) == 0x1230'abc0);
  config.store(window + 3, Width::byte, 0x45);
  CHECK(config.load(window, Width::dword) == 0x4530'abc0);
  bridge.bridge().value().modify(MemoryWindow::limit(0x678));
  CHECK(config.load(window, Width::dword) == 0x6780'abc0);

  CHECK_THROWS_AS(config.store(window + 1, Width::word, 0), AccessError);
  CHECK_THROWS_AS(config.store(extended_config_size, Width::byte, 0), WriteFailed);
  CHECK(config.load(window + 4, Width::dword) == neighbour);
  config.store(window, Width::dword, original);
  CHECK(config.load(window, Width::dword) == original);
}

/// Two backends on one machine give the same functions and bytes.
inline void check_same_bytes(Machine& expected, Machine& actual) {
  CHECK(actual.functions().size() == expected.functions().size());
  for (const Function function : expected.functions()) {
    INFO(to_string(function.address()));
    std::array<std::uint8_t, extended_config_size> wanted{};
    std::array<std::uint8_t, extended_config_size> found{};
    CHECK(actual.at(function.address()).config().read(0, found) ==
          function.config().read(0, wanted));
    CHECK(found == wanted);
  }
}

}  // namespace pciekit::test
