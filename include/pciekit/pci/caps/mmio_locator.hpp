// MMIO Register Block Locator (added in PCIe 6).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct MmioLocator : ExtendedCapability<0x0036> {
  static constexpr std::string_view name = "mmio_locator";
  static constexpr std::string_view title = "MMIO Register Block Locator";
};

enum class MmioBlock : std::uint8_t { empty, capabilities, vendor_specific = 0xff };
constexpr std::string_view to_string(MmioBlock block) {
  return block == MmioBlock::vendor_specific ? "vendor-specific"
                                             : label(block, {"empty", "MMIO capabilities"});
}

PCIEKIT_REGISTER(MmioLocatorCapabilities, MmioLocator, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(bytes, 11, 0, ro, unsigned);
};

PCIEKIT_REGISTER(MmioLocatorEntry, MmioLocator, 0x08, std::uint32_t, .stride = 8) {
  PCIEKIT_FIELD(bar, 2, 0, ro, unsigned);
  PCIEKIT_FIELD(kind, 15, 8, ro, MmioBlock);
  PCIEKIT_FIELD(offset, 31, 16, ro, Aligned);

  static unsigned elements(const auto& block) {
    const unsigned bytes = block.get(MmioLocatorCapabilities::bytes);
    return bytes < 8 ? 0 : bytes / 8 - 1;
  }
};

PCIEKIT_REGISTER(MmioLocatorEntryUpper, MmioLocator, 0x0c, std::uint32_t, .stride = 8) {
  PCIEKIT_FIELD(offset, 31, 0, ro, Hex);

  static unsigned elements(const auto& block) { return MmioLocatorEntry::elements(block); }
};

}  // namespace pciekit
