// The names that setpci gives to registers and capabilities (`setpci --dumpregs`, pciutils 3.14).
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <pciekit/core/space.hpp>
#include <pciekit/pci/capability.hpp>

namespace pciekit::setpci {

/// Bit n stands for header type n.
enum HeaderTypes : std::uint8_t { any = 0, type_0 = 1, type_1 = 2, type_0_or_1 = 3, type_2 = 4 };

struct RegisterName {
  std::string_view name;
  std::uint8_t offset;
  Width width;
  HeaderTypes headers;
};

struct CapabilityName {
  std::string_view name;
  CapabilityId id;
};

inline constexpr auto registers = std::to_array<RegisterName>({
    {"VENDOR_ID", 0x00, Width::word, any},
    {"DEVICE_ID", 0x02, Width::word, any},
    {"COMMAND", 0x04, Width::word, any},
    {"STATUS", 0x06, Width::word, any},
    {"REVISION", 0x08, Width::byte, any},
    {"CLASS_PROG", 0x09, Width::byte, any},
    {"CLASS_DEVICE", 0x0a, Width::word, any},
    {"CACHE_LINE_SIZE", 0x0c, Width::byte, any},
    {"LATENCY_TIMER", 0x0d, Width::byte, any},
    {"HEADER_TYPE", 0x0e, Width::byte, any},
    {"BIST", 0x0f, Width::byte, any},
    {"BASE_ADDRESS_0", 0x10, Width::dword, type_0_or_1},
    {"BASE_ADDRESS_1", 0x14, Width::dword, type_0_or_1},
    {"BASE_ADDRESS_2", 0x18, Width::dword, type_0},
    {"BASE_ADDRESS_3", 0x1c, Width::dword, type_0},
    {"BASE_ADDRESS_4", 0x20, Width::dword, type_0},
    {"BASE_ADDRESS_5", 0x24, Width::dword, type_0},
    {"CARDBUS_CIS", 0x28, Width::dword, type_0},
    {"SUBSYSTEM_VENDOR_ID", 0x2c, Width::word, type_0},
    {"SUBSYSTEM_ID", 0x2e, Width::word, type_0},
    {"ROM_ADDRESS", 0x30, Width::dword, type_0},
    {"CAPABILITIES", 0x34, Width::byte, type_0_or_1},
    {"INTERRUPT_LINE", 0x3c, Width::byte, type_0_or_1},
    {"INTERRUPT_PIN", 0x3d, Width::byte, type_0_or_1},
    {"MIN_GNT", 0x3e, Width::byte, type_0},
    {"MAX_LAT", 0x3f, Width::byte, type_0},
    {"PRIMARY_BUS", 0x18, Width::byte, type_1},
    {"SECONDARY_BUS", 0x19, Width::byte, type_1},
    {"SUBORDINATE_BUS", 0x1a, Width::byte, type_1},
    {"SEC_LATENCY_TIMER", 0x1b, Width::byte, type_1},
    {"IO_BASE", 0x1c, Width::byte, type_1},
    {"IO_LIMIT", 0x1d, Width::byte, type_1},
    {"SEC_STATUS", 0x1e, Width::word, type_1},
    {"MEMORY_BASE", 0x20, Width::word, type_1},
    {"MEMORY_LIMIT", 0x22, Width::word, type_1},
    {"PREF_MEMORY_BASE", 0x24, Width::word, type_1},
    {"PREF_MEMORY_LIMIT", 0x26, Width::word, type_1},
    {"PREF_BASE_UPPER32", 0x28, Width::dword, type_1},
    {"PREF_LIMIT_UPPER32", 0x2c, Width::dword, type_1},
    {"IO_BASE_UPPER16", 0x30, Width::word, type_1},
    {"IO_LIMIT_UPPER16", 0x32, Width::word, type_1},
    {"BRIDGE_ROM_ADDRESS", 0x38, Width::dword, type_1},
    {"BRIDGE_CONTROL", 0x3e, Width::word, type_1},
    {"CB_CARDBUS_BASE", 0x10, Width::dword, type_2},
    {"CB_CAPABILITIES", 0x14, Width::word, type_2},
    {"CB_SEC_STATUS", 0x16, Width::word, type_2},
    {"CB_BUS_NUMBER", 0x18, Width::byte, type_2},
    {"CB_CARDBUS_NUMBER", 0x19, Width::byte, type_2},
    {"CB_SUBORDINATE_BUS", 0x1a, Width::byte, type_2},
    {"CB_CARDBUS_LATENCY", 0x1b, Width::byte, type_2},
    {"CB_MEMORY_BASE_0", 0x1c, Width::dword, type_2},
    {"CB_MEMORY_LIMIT_0", 0x20, Width::dword, type_2},
    {"CB_MEMORY_BASE_1", 0x24, Width::dword, type_2},
    {"CB_MEMORY_LIMIT_1", 0x28, Width::dword, type_2},
    {"CB_IO_BASE_0", 0x2c, Width::word, type_2},
    {"CB_IO_BASE_0_HI", 0x2e, Width::word, type_2},
    {"CB_IO_LIMIT_0", 0x30, Width::word, type_2},
    {"CB_IO_LIMIT_0_HI", 0x32, Width::word, type_2},
    {"CB_IO_BASE_1", 0x34, Width::word, type_2},
    {"CB_IO_BASE_1_HI", 0x36, Width::word, type_2},
    {"CB_IO_LIMIT_1", 0x38, Width::word, type_2},
    {"CB_IO_LIMIT_1_HI", 0x3a, Width::word, type_2},
    {"CB_SUBSYSTEM_VENDOR_ID", 0x40, Width::word, type_2},
    {"CB_SUBSYSTEM_ID", 0x42, Width::word, type_2},
    {"CB_LEGACY_MODE_BASE", 0x44, Width::dword, type_2},
});

inline constexpr auto capabilities = std::to_array<CapabilityName>({
    {"CAP_PM", {0x01, false}},      {"CAP_AGP", {0x02, false}},     {"CAP_VPD", {0x03, false}},
    {"CAP_SLOTID", {0x04, false}},  {"CAP_MSI", {0x05, false}},     {"CAP_CHSWP", {0x06, false}},
    {"CAP_PCIX", {0x07, false}},    {"CAP_HT", {0x08, false}},      {"CAP_VNDR", {0x09, false}},
    {"CAP_DBG", {0x0a, false}},     {"CAP_CCRC", {0x0b, false}},    {"CAP_HOTPLUG", {0x0c, false}},
    {"CAP_SSVID", {0x0d, false}},   {"CAP_AGP3", {0x0e, false}},    {"CAP_SECURE", {0x0f, false}},
    {"CAP_EXP", {0x10, false}},     {"CAP_MSIX", {0x11, false}},    {"CAP_SATA", {0x12, false}},
    {"CAP_AF", {0x13, false}},      {"CAP_EA", {0x14, false}},      {"ECAP_AER", {0x01, true}},
    {"ECAP_VC", {0x02, true}},      {"ECAP_DSN", {0x03, true}},     {"ECAP_PB", {0x04, true}},
    {"ECAP_RCLINK", {0x05, true}},  {"ECAP_RCILINK", {0x06, true}}, {"ECAP_RCEC", {0x07, true}},
    {"ECAP_MFVC", {0x08, true}},    {"ECAP_VC2", {0x09, true}},     {"ECAP_RBCB", {0x0a, true}},
    {"ECAP_VNDR", {0x0b, true}},    {"ECAP_ACS", {0x0d, true}},     {"ECAP_ARI", {0x0e, true}},
    {"ECAP_ATS", {0x0f, true}},     {"ECAP_SRIOV", {0x10, true}},   {"ECAP_MRIOV", {0x11, true}},
    {"ECAP_MCAST", {0x12, true}},   {"ECAP_PRI", {0x13, true}},     {"ECAP_REBAR", {0x15, true}},
    {"ECAP_DPA", {0x16, true}},     {"ECAP_TPH", {0x17, true}},     {"ECAP_LTR", {0x18, true}},
    {"ECAP_SECPCI", {0x19, true}},  {"ECAP_PMUX", {0x1a, true}},    {"ECAP_PASID", {0x1b, true}},
    {"ECAP_LNR", {0x1c, true}},     {"ECAP_DPC", {0x1d, true}},     {"ECAP_L1PM", {0x1e, true}},
    {"ECAP_PTM", {0x1f, true}},     {"ECAP_M_PCIE", {0x20, true}},  {"ECAP_FRS", {0x21, true}},
    {"ECAP_RTR", {0x22, true}},     {"ECAP_DVSEC", {0x23, true}},   {"ECAP_VF_REBAR", {0x24, true}},
    {"ECAP_DLNK", {0x25, true}},    {"ECAP_16GT", {0x26, true}},    {"ECAP_LMR", {0x27, true}},
    {"ECAP_HIER_ID", {0x28, true}}, {"ECAP_NPEM", {0x29, true}},    {"ECAP_32GT", {0x2a, true}},
    {"ECAP_IDE", {0x30, true}},     {"ECAP_64GT", {0x31, true}},    {"ECAP_FL", {0x32, true}},
});

}  // namespace pciekit::setpci
