// Native PCIe Enclosure Management (PCIe Base 7.9.19): the lights of a drive bay.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct Npem : ExtendedCapability<0x0029> {
  static constexpr std::string_view name = "npem";
  static constexpr std::string_view title = "Native PCIe Enclosure Management";
};

#define PCIEKIT_DETAIL_NPEM_INDICATIONS(access)             \
  PCIEKIT_FIELD(ok, 2, 2, access, bool);                    \
  PCIEKIT_FIELD(locate_drive, 3, 3, access, bool);          \
  PCIEKIT_FIELD(fail, 4, 4, access, bool);                  \
  PCIEKIT_FIELD(rebuild, 5, 5, access, bool);               \
  PCIEKIT_FIELD(predicted_failure, 6, 6, access, bool);     \
  PCIEKIT_FIELD(hot_spare, 7, 7, access, bool);             \
  PCIEKIT_FIELD(in_critical_array, 8, 8, access, bool);     \
  PCIEKIT_FIELD(in_failed_array, 9, 9, access, bool);       \
  PCIEKIT_FIELD(invalid_device_type, 10, 10, access, bool); \
  PCIEKIT_FIELD(disabled, 11, 11, access, bool);            \
  PCIEKIT_FIELD(enclosure_specific, 31, 24, access, Hex)

PCIEKIT_REGISTER(NpemCapability, Npem, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(capable, 0, 0, ro, bool);
  PCIEKIT_FIELD(reset, 1, 1, ro, bool);
  PCIEKIT_DETAIL_NPEM_INDICATIONS(ro);
};

/// Any write to it is a command.
PCIEKIT_REGISTER(NpemControl, Npem, 0x08, std::uint32_t, .restore = false) {
  PCIEKIT_FIELD(enable, 0, 0, rw, bool);
  PCIEKIT_FIELD(reset, 1, 1, trigger, bool);
  PCIEKIT_DETAIL_NPEM_INDICATIONS(rw);
};

#undef PCIEKIT_DETAIL_NPEM_INDICATIONS

PCIEKIT_REGISTER(NpemStatus, Npem, 0x0c, std::uint32_t) {
  PCIEKIT_FIELD(command_completed, 0, 0, rw1c, bool);
  PCIEKIT_RESERVED(31, 1, rsvdz);
};

}  // namespace pciekit
