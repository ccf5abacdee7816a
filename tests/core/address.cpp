#include <cstdint>
#include <random>

#include <doctest/doctest.h>

#include <pciekit/core/address.hpp>
#include <pciekit/core/error.hpp>

using namespace pciekit;

TEST_CASE("an address is read in every usual spelling") {
  for (const char* text : {"3b:00.0", "0000:3B:00.0", "00000000:3B:00.0", "0:3b:0.0"}) {
    CHECK(to_string(address_of(text)) == "0000:3b:00.0");
  }
  CHECK(address_of("10001:80:05.7") == Address{0x10001, 0x80, 5, 7});
}

TEST_CASE("a malformed address is refused, and cited harmlessly") {
  for (const char* text :
       {"", "3b", "3b:00", "3b:00.", ":00.0", "3b:20.0", "3b:00.8", "100:00.0", "3b:00.0 ",
        "-1:00.0", "0x3b:00.0", "1:2:3:4.0", "100000000:00:00.0", "3b.00:0"}) {
    CAPTURE(text);
    CHECK_FALSE(Address::parse(text));
  }
  CHECK_THROWS_WITH_AS(address_of("\033[2J"), doctest::Contains("'\\x1b[2J' is not a PCI address"),
                       InputError);
}

TEST_CASE("any address survives being printed and read") {
  std::mt19937 random(1);
  for (int i = 0; i < 1000; ++i) {
    const auto domain = static_cast<std::uint32_t>(random() >> random() % 32);
    const Address address = Address::from_routing_id(domain, static_cast<std::uint16_t>(random()));
    REQUIRE(Address::parse(to_string(address)) == address);
  }
}
