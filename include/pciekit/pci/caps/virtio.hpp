// Where a virtio device keeps its structures (Virtio 1.2, 4.1.4).
//
// The data of the config access window is left out, because reading it reads the BAR behind it.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/vendor_specific.hpp>

namespace pciekit {

struct Virtio : Extends<VendorSpecific> {
  static constexpr std::string_view name = "virtio";
  static constexpr std::string_view title = "Virtio";

  static bool matches(const auto& block) {
    const auto ids = block.template other<Header>().template read<Identification>();
    const std::uint32_t device = ids[Identification::device];
    return ids[Identification::vendor] == 0x1af4 && device >= 0x1000 && device <= 0x107f &&
           block.get(VendorSpecificLength::bytes) >= 16;
  }
};

enum class VirtioKind : std::uint8_t {
  common = 1,
  notify,
  interrupt_status,
  device,
  config_access,
  shared_memory = 8
};
constexpr std::string_view to_string(VirtioKind kind) {
  return label(kind, {"", "common", "notify", "interrupt status", "device", "config access", "", "",
                      "shared memory"});
}

PCIEKIT_REGISTER(VirtioStructure, Virtio, 0x03, std::uint8_t) {
  PCIEKIT_FIELD(kind, 7, 0, ro, VirtioKind);
};

namespace detail {

/// The driver moves the config access window. Every other structure is fixed.
std::uint32_t virtio_window_bits(const auto& virtio) {
  return virtio.get(VirtioStructure::kind) == VirtioKind::config_access ? ~0U : 0;
}

bool virtio_has(const auto& virtio, VirtioKind kind, unsigned bytes) {
  return virtio.get(VirtioStructure::kind) == kind &&
         virtio.get(VendorSpecificLength::bytes) >= bytes;
}

}  // namespace detail

PCIEKIT_REGISTER(VirtioLocation, Virtio, 0x04, std::uint16_t, .restore = false) {
  PCIEKIT_FIELD(bar, 7, 0, rw, unsigned);
  PCIEKIT_FIELD(id, 15, 8, ro, unsigned);

  static std::uint32_t implemented_bits(const auto& virtio) {
    return detail::virtio_window_bits(virtio);
  }
};

PCIEKIT_REGISTER(VirtioOffset, Virtio, 0x08, std::uint32_t, .restore = false) {
  PCIEKIT_FIELD(bytes, 31, 0, rw, Hex);

  static std::uint32_t implemented_bits(const auto& virtio) {
    return detail::virtio_window_bits(virtio);
  }
};

PCIEKIT_REGISTER(VirtioSize, Virtio, 0x0c, std::uint32_t, .restore = false) {
  PCIEKIT_FIELD(bytes, 31, 0, rw, Hex);

  static std::uint32_t implemented_bits(const auto& virtio) {
    return detail::virtio_window_bits(virtio);
  }
};

PCIEKIT_REGISTER(VirtioNotifyMultiplier, Virtio, 0x10, std::uint32_t) {
  PCIEKIT_FIELD(bytes, 31, 0, ro, unsigned);

  static bool exists(const auto& virtio) {
    return detail::virtio_has(virtio, VirtioKind::notify, 20);
  }
};

PCIEKIT_REGISTER(VirtioOffsetUpper, Virtio, 0x10, std::uint32_t) {
  PCIEKIT_FIELD(value, 31, 0, ro, Hex);

  static bool exists(const auto& virtio) {
    return detail::virtio_has(virtio, VirtioKind::shared_memory, 24);
  }
};

PCIEKIT_REGISTER(VirtioSizeUpper, Virtio, 0x14, std::uint32_t) {
  PCIEKIT_FIELD(value, 31, 0, ro, Hex);

  static bool exists(const auto& virtio) { return VirtioOffsetUpper::exists(virtio); }
};

}  // namespace pciekit
