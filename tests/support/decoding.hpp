// A catalog that is quick to compile, with a capability such as a user would declare.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/catalog.hpp>

#include "support/fabrics.hpp"

namespace pciekit::test {

struct Thermal : ExtendedCapability<0x07ff> {
  static constexpr std::string_view name = "thermal";
  static constexpr std::string_view title = "Thermal Sensor";
};

enum class Fan : std::uint8_t { off, slow, fast };
constexpr std::string_view to_string(Fan fan) { return label(fan, {"off", "slow", "fast"}); }

PCIEKIT_REGISTER(ThermalStatus, Thermal, 0x04, std::uint16_t) {
  PCIEKIT_FIELD(degrees, 7, 0, ro, unsigned);
  PCIEKIT_FIELD(fan, 9, 8, rw, Fan);
  PCIEKIT_FIELD(alarm, 10, 10, rw1c, bool, .confidence = Confidence::inferred);
  PCIEKIT_RESERVED(15, 11, rsvdp);
};

PCIEKIT_REGISTER(ThermalLimit, Thermal, 0x06, std::uint8_t, .count = 2,
                 .confidence = Confidence::vendor_published) {
  PCIEKIT_FIELD(degrees, 6, 0, rw, unsigned);
};

inline const Catalog& small_catalog() {
  static const Catalog catalog = Catalog().add<PowerManagement, Express, Acs, Ats, Thermal>();
  return catalog;
}

}  // namespace pciekit::test
