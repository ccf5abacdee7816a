// The vendor-specific capability of the standard list (PCIe Base 7.9.4).
//
// The function's own vendor defines the rest. A special case has `Extends<VendorSpecific>` as its
// base, and a `matches` that looks at `vendor_of(block)`.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/header.hpp>

namespace pciekit {

struct VendorSpecific : StandardCapability<0x09> {
  static constexpr std::string_view name = "vendor_specific";
  static constexpr std::string_view title = "Vendor-Specific";
};

PCIEKIT_REGISTER(VendorSpecificLength, VendorSpecific, 0x02, std::uint8_t) {
  PCIEKIT_FIELD(bytes, 7, 0, ro, unsigned);
};

/// The Vendor ID register of the function that has `block`. One read.
template <class Block, Bus B>
std::uint32_t vendor_of(const View<Block, B>& block) {
  return block.template other<Header>().get(Identification::vendor);
}

}  // namespace pciekit
