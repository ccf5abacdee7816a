// HyperTransport (I/O Link Specification 2.00): many capabilities under one ID, told apart by type.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct HyperTransport : StandardCapability<0x08> {
  static constexpr std::string_view name = "hyper_transport";
  static constexpr std::string_view title = "HyperTransport";
};

/// An interface has only the upper three bits for its type, so it takes four values.
enum class HyperTransportKind : std::uint8_t {
  primary_interface = 0x00,
  host_interface = 0x04,
  link_switch = 0x08,
  revision = 0x11,
  clumping = 0x12,
  msi_mapping = 0x15,
  retry = 0x18,
};
constexpr std::string_view to_string(HyperTransportKind kind) {
  if (kind < HyperTransportKind::host_interface) return "primary interface";
  if (kind < HyperTransportKind::link_switch) return "host interface";
  if (kind == HyperTransportKind::link_switch) return "switch";
  return label(static_cast<unsigned>(kind) - 0x10,
               {"interrupt discovery", "revision ID", "unit ID clumping", "extended config access",
                "address mapping", "MSI mapping", "direct route", "VC set", "retry mode", "",
                "generation 3", "", "power management"});
}

PCIEKIT_REGISTER(HyperTransportCommand, HyperTransport, 0x02, std::uint16_t) {
  PCIEKIT_FIELD(kind, 15, 11, ro, HyperTransportKind);
};

/// One read.
HyperTransportKind hyper_transport_kind(const auto& block) {
  return block.template other<HyperTransport>(block.base()).get(HyperTransportCommand::kind);
}

struct HyperTransportMsiMapping : StandardCapability<0x08> {
  static constexpr std::string_view name = "hyper_transport_msi_mapping";
  static constexpr std::string_view title = "HyperTransport MSI Mapping";

  static bool matches(const auto& block) {
    return hyper_transport_kind(block) == HyperTransportKind::msi_mapping;
  }
};

PCIEKIT_REGISTER(HyperTransportMsiMappingControl, HyperTransportMsiMapping, 0x02, std::uint16_t) {
  PCIEKIT_FIELD(enable, 0, 0, rw, bool);
  PCIEKIT_FIELD(fixed, 1, 1, ro, bool);
  PCIEKIT_FIELD(kind, 15, 11, ro, HyperTransportKind, .init = 0x15);
};

PCIEKIT_REGISTER(HyperTransportMsiMappingAddress, HyperTransportMsiMapping, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(address, 31, 20, rw, Aligned, .init = 0xfee0'0000);

  static bool exists(const auto& mapping) {
    return !mapping.get(HyperTransportMsiMappingControl::fixed);
  }
};

PCIEKIT_REGISTER(HyperTransportMsiMappingAddressUpper, HyperTransportMsiMapping, 0x08,
                 std::uint32_t) {
  PCIEKIT_FIELD(address, 31, 0, rw, Hex);

  static bool exists(const auto& mapping) {
    return HyperTransportMsiMappingAddress::exists(mapping);
  }
};

}  // namespace pciekit
