// Access Control Services (PCIe Base 6.12, 7.7.11).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/header.hpp>
#include <pciekit/pci/identity.hpp>

namespace pciekit {

/// The root ports of Intel's 100 and 200 series chipsets have ACS registers of a dword each, which
/// moves Control from +6 to +8 (Linux, pci_quirk_intel_spt_pch_acs_match).
constexpr bool has_dword_acs(std::uint32_t vendor, std::uint32_t device) {
  const auto among = [&](unsigned first, unsigned last) {
    return first <= device && device <= last;
  };
  return vendor == vendors::intel &&
         (among(0xa110, 0xa11f) || among(0xa167, 0xa16a) || among(0xa290, 0xa29f) ||
          among(0xa2e7, 0xa2ee) || among(0x9d10, 0x9d1b));
}

struct Acs : ExtendedCapability<0x000d> {
  static constexpr std::string_view name = "acs";
  static constexpr std::string_view title = "Access Control Services";

  static constexpr std::uint32_t dword_layout = 1;

  static std::uint32_t variant(const auto& acs) {
    const auto ids = acs.template other<Header>().template read<Identification>();
    return has_dword_acs(ids[Identification::vendor], ids[Identification::device]) ? dword_layout
                                                                                   : 0;
  }
};

/// What a port does with a request whose target is its own memory.
enum class MemoryTargetAccess : std::uint8_t { direct, block, redirect };
constexpr std::string_view to_string(MemoryTargetAccess access) {
  return label(access, {"direct", "block", "redirect"});
}

// Each control sits at the same bit as the capability that announces it.
#define PCIEKIT_DETAIL_ACS_BITS(access)                    \
  PCIEKIT_FIELD(source_validation, 0, 0, access, bool);    \
  PCIEKIT_FIELD(translation_blocking, 1, 1, access, bool); \
  PCIEKIT_FIELD(request_redirect, 2, 2, access, bool);     \
  PCIEKIT_FIELD(completion_redirect, 3, 3, access, bool);  \
  PCIEKIT_FIELD(upstream_forwarding, 4, 4, access, bool);  \
  PCIEKIT_FIELD(egress_control, 5, 5, access, bool);       \
  PCIEKIT_FIELD(direct_translated, 6, 6, access, bool)

PCIEKIT_REGISTER(AcsCapability, Acs, 0x04, std::uint16_t) {
  PCIEKIT_DETAIL_ACS_BITS(ro);
  PCIEKIT_FIELD(enhanced, 7, 7, ro, bool);
  PCIEKIT_FIELD(egress_vector_size, 15, 8, ro, unsigned);  ///< 0 means 256.
};

PCIEKIT_REGISTER(AcsControl, Acs, 0x06, std::uint16_t) {
  PCIEKIT_DETAIL_ACS_BITS(rw);
  PCIEKIT_FIELD(io_request_blocking, 7, 7, rw, bool);
  PCIEKIT_FIELD(downstream_memory_target, 9, 8, rw, MemoryTargetAccess);
  PCIEKIT_FIELD(upstream_memory_target, 11, 10, rw, MemoryTargetAccess);
  PCIEKIT_FIELD(unclaimed_request_redirect, 12, 12, rw, bool);

  static Offset locate(const auto& acs, unsigned /*index*/) {
    return acs.variant() == Acs::dword_layout ? 0x08 : Position::value;
  }

  static std::uint32_t implemented_bits(const auto& acs) {
    constexpr std::uint32_t basic = io_request_blocking.mask - 1;
    const auto capability = acs.template read<AcsCapability>();
    return (capability.raw & basic) | (capability[AcsCapability::enhanced] ? ~basic : 0);
  }
};

#undef PCIEKIT_DETAIL_ACS_BITS

/// A bit for each port number of a switch, or each function number of a device. While Egress
/// Control is on, a set bit closes the direct path to that port or function.
PCIEKIT_REGISTER(AcsEgressVector, Acs, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(closed, 31, 0, rw, Hex);

  static unsigned elements(const auto& acs) {
    const auto capability = acs.template read<AcsCapability>();
    if (!capability[AcsCapability::egress_control] || acs.variant() == Acs::dword_layout) return 0;
    const unsigned size = capability[AcsCapability::egress_vector_size];
    return ((size == 0 ? 256 : size) + 31) / 32;
  }
};

}  // namespace pciekit
