// The Vendor-Specific Extended Capability (PCIe Base 7.9.5).
//
// The function's own vendor defines the rest. A special case has `Extends<Vsec>` as its base, and a
// `matches` that calls `is_vsec`.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/vendor_specific.hpp>

namespace pciekit {

struct Vsec : ExtendedCapability<0x000b> {
  static constexpr std::string_view name = "vsec";
  static constexpr std::string_view title = "Vendor-Specific Extended";
};

PCIEKIT_REGISTER(VsecHeader, Vsec, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(id, 15, 0, ro, Hex);
  PCIEKIT_FIELD(revision, 19, 16, ro, unsigned);
  PCIEKIT_FIELD(bytes, 31, 20, ro, unsigned);
};

bool is_vsec(const auto& vsec, std::uint16_t vendor, std::uint16_t id) {
  return vsec.get(VsecHeader::id) == id && vendor_of(vsec) == vendor;
}

}  // namespace pciekit
