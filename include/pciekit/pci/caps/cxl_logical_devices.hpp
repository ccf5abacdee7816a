// The CXL Multi-Logical Device DVSEC (CXL 3.1, 8.1.10).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/cxl.hpp>

namespace pciekit {

struct CxlLogicalDevices : Extends<Dvsec> {
  static constexpr std::string_view name = "cxl_logical_devices";
  static constexpr std::string_view title = "CXL Multi-Logical Device";

  static bool matches(const auto& dvsec) { return is_cxl_dvsec(dvsec, 9, 0x10); }
};

PCIEKIT_REGISTER(CxlLogicalDevicesSupported, CxlLogicalDevices, 0x0a, std::uint16_t) {
  PCIEKIT_FIELD(count, 15, 0, ro, unsigned);
};

}  // namespace pciekit
