// Flattening Portal Bridge (PCIe Base 7.8.11).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct FlatteningPortal : StandardCapability<0x15> {
  static constexpr std::string_view name = "flattening_portal";
  static constexpr std::string_view title = "Flattening Portal Bridge";
};

enum class PortalVectorSize : std::uint8_t {};
constexpr std::string_view to_string(PortalVectorSize size) {
  return label(size, {"256 bits", "512 bits", "1024 bits", "2048 bits", "4096 bits", "8192 bits"});
}

enum class RoutingGranularity : std::uint8_t {};
constexpr std::string_view to_string(RoutingGranularity granularity) {
  return label(granularity, {"8 IDs", "", "", "64 IDs", "", "256 IDs"});
}

enum class LowMemoryGranularity : std::uint8_t {};
constexpr std::string_view to_string(LowMemoryGranularity granularity) {
  return label(granularity, {"1 MiB", "2 MiB", "4 MiB", "8 MiB", "16 MiB"});
}

enum class HighMemoryGranularity : std::uint8_t {};
constexpr std::string_view to_string(HighMemoryGranularity granularity) {
  return label(granularity,
               {"256 MiB", "512 MiB", "1 GiB", "2 GiB", "4 GiB", "8 GiB", "16 GiB", "32 GiB"});
}

enum class PortalVector : std::uint8_t { routing, low_memory, high_memory };
constexpr std::string_view to_string(PortalVector vector) {
  return label(vector, {"routing ID", "low memory", "high memory"});
}

PCIEKIT_REGISTER(FlatteningPortalCapabilities, FlatteningPortal, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(routing, 0, 0, ro, bool);
  PCIEKIT_FIELD(low_memory, 1, 1, ro, bool);
  PCIEKIT_FIELD(high_memory, 2, 2, ro, bool);
  PCIEKIT_FIELD(secondary_devices, 7, 3, ro, unsigned);  ///< One less than their number.
  PCIEKIT_FIELD(routing_vector, 10, 8, ro, PortalVectorSize);
  PCIEKIT_FIELD(low_memory_vector, 18, 16, ro, PortalVectorSize);
  PCIEKIT_FIELD(high_memory_vector, 26, 24, ro, PortalVectorSize);
};

PCIEKIT_REGISTER(FlatteningPortalRouting, FlatteningPortal, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(enable, 0, 0, rw, bool);
  PCIEKIT_FIELD(granularity, 7, 4, rw, RoutingGranularity);
  PCIEKIT_FIELD(start, 31, 19, rw, Hex);  ///< In units of 8 IDs.
};

PCIEKIT_REGISTER(FlatteningPortalSecondary, FlatteningPortal, 0x0c, std::uint32_t) {
  PCIEKIT_FIELD(start, 15, 3, rw, Aligned);
};

PCIEKIT_REGISTER(FlatteningPortalLowMemory, FlatteningPortal, 0x10, std::uint32_t) {
  PCIEKIT_FIELD(enable, 0, 0, rw, bool);
  PCIEKIT_FIELD(granularity, 7, 4, rw, LowMemoryGranularity);
  PCIEKIT_FIELD(start, 31, 20, rw, Aligned);
};

PCIEKIT_REGISTER(FlatteningPortalHighMemory, FlatteningPortal, 0x14, std::uint32_t) {
  PCIEKIT_FIELD(enable, 0, 0, rw, bool);
  PCIEKIT_FIELD(granularity, 7, 4, rw, HighMemoryGranularity);
  PCIEKIT_FIELD(start, 31, 28, rw, Aligned);
};

PCIEKIT_REGISTER(FlatteningPortalHighMemoryUpper, FlatteningPortal, 0x18, std::uint32_t) {
  PCIEKIT_FIELD(start, 31, 0, rw, Hex);
};

PCIEKIT_REGISTER(FlatteningPortalVectorSelect, FlatteningPortal, 0x1c, std::uint32_t,
                 .restore = false) {
  PCIEKIT_FIELD(dword, 7, 0, rw, unsigned);
  PCIEKIT_FIELD(vector, 15, 14, rw, PortalVector);
};

PCIEKIT_REGISTER(FlatteningPortalVectorData, FlatteningPortal, 0x20, std::uint32_t,
                 .restore = false) {
  PCIEKIT_FIELD(value, 31, 0, rw, Hex);
};

}  // namespace pciekit
