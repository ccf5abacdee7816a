// The Non-CXL Function Map DVSEC (CXL 3.1, 8.1.4).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/cxl.hpp>

namespace pciekit {

struct CxlFunctionMap : Extends<Dvsec> {
  static constexpr std::string_view name = "cxl_function_map";
  static constexpr std::string_view title = "Non-CXL Function Map";

  static bool matches(const auto& dvsec) { return is_cxl_dvsec(dvsec, 2, 0x2c); }
};

/// A bit for each function of the device that uses neither CXL.cache nor CXL.mem.
PCIEKIT_REGISTER(CxlFunctionMapVector, CxlFunctionMap, 0x0c, std::uint32_t, .count = 8) {
  PCIEKIT_FIELD(functions, 31, 0, ro, Hex);
};

}  // namespace pciekit
