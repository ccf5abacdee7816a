// The Designated Vendor-Specific Extended Capability (PCIe Base 7.9.6).
//
// The vendor that it names defines the rest, whoever made the function. A special case has
// `Extends<Dvsec>` as its base, and a `matches` that calls `is_dvsec`.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct Dvsec : ExtendedCapability<0x0023> {
  static constexpr std::string_view name = "dvsec";
  static constexpr std::string_view title = "Designated Vendor-Specific";
};

PCIEKIT_REGISTER(DvsecHeader1, Dvsec, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(vendor, 15, 0, ro, Hex);
  PCIEKIT_FIELD(revision, 19, 16, ro, unsigned);
  PCIEKIT_FIELD(bytes, 31, 20, ro, unsigned);
};

PCIEKIT_REGISTER(DvsecHeader2, Dvsec, 0x08, std::uint16_t) { PCIEKIT_FIELD(id, 15, 0, ro, Hex); };

bool is_dvsec(const auto& dvsec, std::uint16_t vendor, std::uint16_t id) {
  return dvsec.get(DvsecHeader1::vendor) == vendor && dvsec.get(DvsecHeader2::id) == id;
}

}  // namespace pciekit
