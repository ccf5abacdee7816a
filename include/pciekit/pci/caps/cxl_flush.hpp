// The Global Persistent Flush DVSECs of CXL ports and devices (CXL 3.1, 8.1.6 and 8.1.7).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/cxl.hpp>

namespace pciekit {

enum class CxlTimeScale : std::uint8_t {};
constexpr std::string_view to_string(CxlTimeScale scale) {
  return label(scale, {"1 us", "10 us", "100 us", "1 ms", "10 ms", "100 ms", "1 s", "10 s"});
}

struct CxlPortFlush : Extends<Dvsec> {
  static constexpr std::string_view name = "cxl_port_flush";
  static constexpr std::string_view title = "CXL Port Global Persistent Flush";

  static bool matches(const auto& dvsec) { return is_cxl_dvsec(dvsec, 4, 0x10); }
};

/// Of phase 1, then of phase 2.
PCIEKIT_REGISTER(CxlPortFlushTimeout, CxlPortFlush, 0x0c, std::uint16_t, .count = 2,
                 .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(value, 3, 0, rw, unsigned);
  PCIEKIT_FIELD(scale, 11, 8, rw, CxlTimeScale);
};

struct CxlDeviceFlush : Extends<Dvsec> {
  static constexpr std::string_view name = "cxl_device_flush";
  static constexpr std::string_view title = "CXL Device Global Persistent Flush";

  static bool matches(const auto& dvsec) { return is_cxl_dvsec(dvsec, 5, 0x10); }
};

/// Of phase 2, as is the power.
PCIEKIT_REGISTER(CxlDeviceFlushDuration, CxlDeviceFlush, 0x0a, std::uint16_t) {
  PCIEKIT_FIELD(value, 3, 0, ro, unsigned);
  PCIEKIT_FIELD(scale, 11, 8, ro, CxlTimeScale);
};

PCIEKIT_REGISTER(CxlDeviceFlushPower, CxlDeviceFlush, 0x0c, std::uint32_t) {
  PCIEKIT_FIELD(milliwatts, 31, 0, ro, unsigned);
};

}  // namespace pciekit
