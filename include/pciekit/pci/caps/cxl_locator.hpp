// The CXL Register Locator DVSEC (CXL 3.1, 8.1.9).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/cxl.hpp>

namespace pciekit {

struct CxlLocator : Extends<Dvsec> {
  static constexpr std::string_view name = "cxl_locator";
  static constexpr std::string_view title = "CXL Register Locator";

  static bool matches(const auto& dvsec) { return is_cxl_dvsec(dvsec, 8, 0x0c); }
};

enum class CxlBlock : std::uint8_t {
  empty,
  component,
  bar_virtualization,
  device,
  performance_monitor,
  vendor_specific = 0xff
};
constexpr std::string_view to_string(CxlBlock block) {
  if (block == CxlBlock::vendor_specific) return "vendor-specific";
  return label(block,
               {"empty", "component", "BAR virtualization", "device", "performance monitor"});
}

PCIEKIT_REGISTER(CxlLocatorEntry, CxlLocator, 0x0c, std::uint32_t, .stride = 8) {
  PCIEKIT_FIELD(bar, 2, 0, ro, unsigned);
  PCIEKIT_FIELD(kind, 15, 8, ro, CxlBlock);
  PCIEKIT_FIELD(offset, 31, 16, ro, Aligned);

  static unsigned elements(const auto& dvsec) {
    constexpr unsigned first = Position::value;
    const unsigned bytes = dvsec.get(DvsecHeader1::bytes);
    return bytes < first ? 0 : (bytes - first) / 8;
  }
};

PCIEKIT_REGISTER(CxlLocatorEntryUpper, CxlLocator, 0x10, std::uint32_t, .stride = 8) {
  PCIEKIT_FIELD(offset, 31, 0, ro, Hex);

  static unsigned elements(const auto& dvsec) { return CxlLocatorEntry::elements(dvsec); }
};

}  // namespace pciekit
