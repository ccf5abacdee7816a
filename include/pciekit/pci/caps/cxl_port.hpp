// The CXL Extensions DVSEC for ports (CXL 3.1, 8.1.5).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/cxl.hpp>

namespace pciekit {

struct CxlPort : Extends<Dvsec> {
  static constexpr std::string_view name = "cxl_port";
  static constexpr std::string_view title = "CXL Port Extensions";

  static bool matches(const auto& dvsec) { return is_cxl_dvsec(dvsec, 3, 0x28); }
};

PCIEKIT_REGISTER(CxlPortStatus, CxlPort, 0x0a, std::uint16_t) {
  PCIEKIT_FIELD(power_management_initialized, 0, 0, ro, bool);
};

/// Until they are unmasked here, Secondary Bus Reset and Link Disable do nothing on a CXL link.
PCIEKIT_REGISTER(CxlPortControl, CxlPort, 0x0c, std::uint16_t, .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(unmask_bus_reset, 0, 0, rw, bool);
  PCIEKIT_FIELD(unmask_link_disable, 1, 1, rw, bool);
  PCIEKIT_FIELD(alternate_space, 2, 2, rw, bool);
  PCIEKIT_FIELD(alternate_bus_master, 3, 3, rw, bool);
  PCIEKIT_FIELD(viral, 14, 14, rw, bool);
};

PCIEKIT_REGISTER(CxlPortAlternateBuses, CxlPort, 0x0e, std::uint16_t,
                 .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(base, 7, 0, rw, Hex);
  PCIEKIT_FIELD(limit, 15, 8, rw, Hex);
};

/// Bits 31:20 of the window's first and last address.
PCIEKIT_REGISTER(CxlPortAlternateMemory, CxlPort, 0x10, std::uint32_t,
                 .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(base, 15, 4, rw, Hex);
  PCIEKIT_FIELD(limit, 31, 20, rw, Hex);
};

}  // namespace pciekit
