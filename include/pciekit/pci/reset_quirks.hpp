// Devices whose Function Level Reset departs from the specification, after Linux 6.12
// (drivers/pci/quirks.c: quirk_no_flr and pci_dev_reset_methods).
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include <pciekit/core/clock.hpp>
#include <pciekit/pci/identity.hpp>

namespace pciekit {

/// How long a function may take over an FLR, and discard accesses meanwhile (PCIe Base 6.6.2).
inline constexpr std::chrono::milliseconds flr_duration{100};

enum class FlrFault : std::uint8_t {
  broken,        ///< Advertised, and never to be used.
  unadvertised,  ///< It works, though Device Capabilities denies it.
  slow,          ///< The function answers `slow_flr_delay` before it is ready.
  special,       ///< It needs steps that only the kernel's `device_specific` method takes.
};

inline constexpr std::chrono::milliseconds slow_flr_delay{250};

struct ResetQuirk {
  std::uint16_t vendor;
  std::uint16_t device;
  FlrFault fault;
  std::string_view reason;
  std::uint16_t device_mask = 0xffff;
  std::optional<std::uint8_t> revision = std::nullopt;
};

inline constexpr auto reset_quirks = std::to_array<ResetQuirk>({
    {0x1022, 0x1487, FlrFault::broken, "it can hang this AMD audio controller"},
    {0x1022, 0x148c, FlrFault::broken, "it can hang this AMD USB controller"},
    {0x1022, 0x149c, FlrFault::broken, "it can hang this AMD USB controller"},
    {0x1022, 0x7901, FlrFault::broken, "it can hang this AMD SATA controller"},
    {0x8086, 0x1502, FlrFault::broken, "it can hang the Intel 82579"},
    {0x8086, 0x1503, FlrFault::broken, "it can hang the Intel 82579"},
    {0x14c3, 0x0616, FlrFault::broken, "it can hang the MediaTek MT7922"},
    {0x14c3, 0x7925, FlrFault::broken, "it can hang the MediaTek MT7925"},
    {0xd063, 0x1000, FlrFault::broken, "it can hang revision 1 of the SolidRun SNET", 0xffff, 1},
    {0x8086, 0x10ed, FlrFault::unadvertised, "an 82599 announces it in its PF alone"},
    {0x8086, 0x0953, FlrFault::slow, "this NVMe controller answers before it is ready"},
    {0x8086, 0x0a54, FlrFault::slow, "this NVMe controller answers before it is ready"},
    {0x025e, 0xf1ac, FlrFault::slow, "this NVMe controller answers before it is ready"},
    {0x8086, 0x0156, FlrFault::special, "Ivy Bridge graphics are reset through their BAR"},
    {0x8086, 0x0166, FlrFault::special, "Ivy Bridge graphics are reset through their BAR"},
    {0x144d, 0xa804, FlrFault::special, "this NVMe controller must be disabled first"},
    {0x1425, 0x4000, FlrFault::special, "a Chelsio T4 must keep bus mastering and MSI-X on",
     0xf000},
    {0x19e5, 0x375e, FlrFault::special, "a HiNIC VF needs a handshake with its firmware"},
});

constexpr std::optional<ResetQuirk> reset_quirk(Identity identity, std::uint32_t revision) {
  for (const ResetQuirk& quirk : reset_quirks) {
    if (quirk.vendor == identity.vendor && quirk.device == (identity.device & quirk.device_mask) &&
        (!quirk.revision || quirk.revision == revision)) {
      return quirk;
    }
  }
  return std::nullopt;
}

constexpr bool has_fault(const std::optional<ResetQuirk>& quirk, FlrFault fault) {
  return quirk && quirk->fault == fault;
}

}  // namespace pciekit
