// What the DVSECs of Compute Express Link share (CXL 3.1, 8.1).
//
// A Function Level Reset spares their settings.
#pragma once

#include <cstdint>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/dvsec.hpp>

namespace pciekit {

inline constexpr std::uint16_t cxl_vendor = 0x1e98;

/// Whether it is that CXL DVSEC, and long enough to have all the registers that are not optional.
bool is_cxl_dvsec(const auto& dvsec, std::uint16_t id, unsigned bytes) {
  return is_dvsec(dvsec, cxl_vendor, id) && dvsec.get(DvsecHeader1::bytes) >= bytes;
}

}  // namespace pciekit
