// The PCIe DVSEC for CXL devices (CXL 3.1, 8.1.3).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/cxl.hpp>

namespace pciekit {

struct CxlDevice : Extends<Dvsec> {
  static constexpr std::string_view name = "cxl_device";
  static constexpr std::string_view title = "CXL Device";

  static bool matches(const auto& dvsec) { return is_cxl_dvsec(dvsec, 0, 0x38); }
};

enum class CxlCacheUnit : std::uint8_t {};
constexpr std::string_view to_string(CxlCacheUnit unit) {
  return label(unit, {"not reported", "64 KiB", "1 MiB"});
}

enum class CxlMedia : std::uint8_t {};
constexpr std::string_view to_string(CxlMedia media) {
  return label(media, {"volatile", "non-volatile", "see CDAT"});
}

enum class CxlMemoryClass : std::uint8_t {};
constexpr std::string_view to_string(CxlMemoryClass kind) {
  return label(kind, {"memory", "storage", "see CDAT"});
}

enum class CxlInterleave : std::uint8_t {};
constexpr std::string_view to_string(CxlInterleave interleave) {
  return label(interleave, {"none", "256 bytes", "4096 bytes", "512 bytes", "1024 bytes",
                            "2048 bytes", "8192 bytes", "16384 bytes"});
}

enum class CxlActiveTimeout : std::uint8_t {};
constexpr std::string_view to_string(CxlActiveTimeout timeout) {
  return label(timeout, {"1 s", "4 s", "16 s", "64 s", "256 s"});
}

PCIEKIT_REGISTER(CxlDeviceCapability, CxlDevice, 0x0a, std::uint16_t) {
  PCIEKIT_FIELD(cache, 0, 0, ro, bool);
  PCIEKIT_FIELD(io, 1, 1, ro, bool);
  PCIEKIT_FIELD(memory, 2, 2, ro, bool);
  PCIEKIT_FIELD(memory_hardware_init, 3, 3, ro, bool);
  PCIEKIT_FIELD(ranges, 5, 4, ro, unsigned);
  PCIEKIT_FIELD(viral, 14, 14, ro, bool);
};

PCIEKIT_REGISTER(CxlDeviceControl, CxlDevice, 0x0c, std::uint16_t,
                 .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(cache, 0, 0, rw, bool);
  PCIEKIT_FIELD(io, 1, 1, ro, bool, .init = 1);
  PCIEKIT_FIELD(memory, 2, 2, rw, bool);
  PCIEKIT_FIELD(snoop_filter_coverage, 7, 3, rw, unsigned);
  PCIEKIT_FIELD(snoop_filter_granularity, 10, 8, rw, unsigned);
  PCIEKIT_FIELD(clean_eviction, 11, 11, rw, bool);
  PCIEKIT_FIELD(viral, 14, 14, rw, bool);
};

PCIEKIT_REGISTER(CxlDeviceStatus, CxlDevice, 0x0e, std::uint16_t, .reset_by = Reset::power) {
  PCIEKIT_RESERVED(13, 0, rsvdz);
  PCIEKIT_FIELD(viral, 14, 14, rw1c, bool);
  PCIEKIT_RESERVED(15, 15, rsvdz);
};

PCIEKIT_REGISTER(CxlDeviceControl2, CxlDevice, 0x10, std::uint16_t,
                 .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(disable_caching, 0, 0, rw, bool);
  PCIEKIT_FIELD(write_back_and_invalidate, 1, 1, trigger, bool);
  PCIEKIT_FIELD(initiate_reset, 2, 2, trigger, bool);
  PCIEKIT_FIELD(reset_clears_memory, 3, 3, rw, bool);
};

PCIEKIT_REGISTER(CxlDeviceStatus2, CxlDevice, 0x12, std::uint16_t) {
  PCIEKIT_FIELD(cache_invalid, 0, 0, ro, bool);
  PCIEKIT_FIELD(reset_complete, 1, 1, ro, bool);
  PCIEKIT_FIELD(reset_error, 2, 2, ro, bool);
  PCIEKIT_FIELD(power_management_initialized, 15, 15, ro, bool);
};

/// Setting it freezes Control and the range bases until a conventional reset.
PCIEKIT_REGISTER(CxlDeviceLock, CxlDevice, 0x14, std::uint16_t, .reset_by = Reset::conventional,
                 .restore = false) {
  PCIEKIT_FIELD(locked, 0, 0, rw, bool);
};

PCIEKIT_REGISTER(CxlDeviceCapability2, CxlDevice, 0x16, std::uint16_t) {
  PCIEKIT_FIELD(cache_unit, 3, 0, ro, CxlCacheUnit);
  PCIEKIT_FIELD(cache_size, 15, 8, ro, unsigned);
};

PCIEKIT_REGISTER(CxlDeviceRangeSizeUpper, CxlDevice, 0x18, std::uint32_t, .count = 2,
                 .stride = 16) {
  PCIEKIT_FIELD(size, 31, 0, ro, Hex);
};

PCIEKIT_REGISTER(CxlDeviceRangeSize, CxlDevice, 0x1c, std::uint32_t, .count = 2, .stride = 16) {
  PCIEKIT_FIELD(valid, 0, 0, ro, bool);
  PCIEKIT_FIELD(active, 1, 1, ro, bool);
  PCIEKIT_FIELD(media, 4, 2, ro, CxlMedia);
  PCIEKIT_FIELD(memory_class, 7, 5, ro, CxlMemoryClass);
  PCIEKIT_FIELD(interleave, 12, 8, ro, CxlInterleave);
  PCIEKIT_FIELD(active_timeout, 15, 13, ro, CxlActiveTimeout);
  PCIEKIT_FIELD(size, 31, 28, ro, Aligned);
};

PCIEKIT_REGISTER(CxlDeviceRangeBaseUpper, CxlDevice, 0x20, std::uint32_t, .count = 2, .stride = 16,
                 .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(address, 31, 0, rw, Hex);
};

PCIEKIT_REGISTER(CxlDeviceRangeBase, CxlDevice, 0x24, std::uint32_t, .count = 2, .stride = 16,
                 .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(address, 31, 28, rw, Aligned);
};

}  // namespace pciekit
