// Single Root I/O Virtualization (PCIe Base 9.3.3).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct SrIov : ExtendedCapability<0x0010> {
  static constexpr std::string_view name = "sr_iov";
  static constexpr std::string_view title = "Single Root I/O Virtualization";
};

PCIEKIT_REGISTER(SrIovCapabilities, SrIov, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(vf_migration, 0, 0, ro, bool);
  PCIEKIT_FIELD(ari_hierarchy_preserved, 1, 1, ro, bool);
  PCIEKIT_FIELD(vf_tag_requester_10_bit, 2, 2, ro, bool);
  PCIEKIT_FIELD(migration_interrupt_message_number, 31, 21, ro, unsigned);
};

/// Setting `vf_enable` creates the VFs, and clearing it destroys them.
PCIEKIT_REGISTER(SrIovControl, SrIov, 0x08, std::uint16_t) {
  PCIEKIT_FIELD(vf_enable, 0, 0, rw, bool);
  PCIEKIT_FIELD(vf_migration, 1, 1, rw, bool);
  PCIEKIT_FIELD(vf_migration_interrupt, 2, 2, rw, bool);
  PCIEKIT_FIELD(vf_memory_space, 3, 3, rw, bool);
  PCIEKIT_FIELD(ari_hierarchy, 4, 4, rw, bool, .reset_by = Reset::conventional);
  PCIEKIT_FIELD(vf_tag_requester_10_bit, 5, 5, rw, bool);
};

PCIEKIT_REGISTER(SrIovStatus, SrIov, 0x0a, std::uint16_t) {
  PCIEKIT_FIELD(vf_migration, 0, 0, rw1c, bool);
  PCIEKIT_RESERVED(15, 1, rsvdz);
};

PCIEKIT_REGISTER(SrIovInitialVfs, SrIov, 0x0c, std::uint16_t) {
  PCIEKIT_FIELD(count, 15, 0, ro, unsigned);
};

PCIEKIT_REGISTER(SrIovTotalVfs, SrIov, 0x0e, std::uint16_t) {
  PCIEKIT_FIELD(count, 15, 0, ro, unsigned);
};

/// To be changed only while `vf_enable` is clear.
PCIEKIT_REGISTER(SrIovNumVfs, SrIov, 0x10, std::uint16_t) {
  PCIEKIT_FIELD(count, 15, 0, rw, unsigned);
};

PCIEKIT_REGISTER(SrIovDependencyLink, SrIov, 0x12, std::uint8_t) {
  PCIEKIT_FIELD(function, 7, 0, ro, Hex);
};

/// VF n, counted from 0, has the routing ID of the PF, plus `first_offset`, plus n times `stride`.
PCIEKIT_REGISTER(SrIovVfRouting, SrIov, 0x14, std::uint32_t) {
  PCIEKIT_FIELD(first_offset, 15, 0, ro, unsigned);
  PCIEKIT_FIELD(stride, 31, 16, ro, unsigned);
};

PCIEKIT_REGISTER(SrIovVfId, SrIov, 0x1a, std::uint16_t) { PCIEKIT_FIELD(device, 15, 0, ro, Hex); };

/// Here and in the system page size, bit 0 stands for 4 KiB.
PCIEKIT_REGISTER(SrIovSupportedPageSizes, SrIov, 0x1c, std::uint32_t) {
  PCIEKIT_FIELD(sizes, 31, 0, ro, Hex, .init = 0x553);
};

PCIEKIT_REGISTER(SrIovSystemPageSize, SrIov, 0x20, std::uint32_t) {
  PCIEKIT_FIELD(size, 31, 0, rw, Hex, .init = 1);
};

PCIEKIT_REGISTER(SrIovVfBaseAddress, SrIov, 0x24, std::uint32_t, .count = 6) {
  PCIEKIT_FIELD(value, 31, 0, rw, Hex);
};

PCIEKIT_REGISTER(SrIovMigrationState, SrIov, 0x3c, std::uint32_t) {
  PCIEKIT_FIELD(bar, 2, 0, ro, unsigned);
  PCIEKIT_FIELD(offset, 31, 3, ro, Aligned);
};

}  // namespace pciekit
