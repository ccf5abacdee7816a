// NVIDIA's registers in config space. They can be read when BAR 0 cannot.
#pragma once

#include <cerrno>
#include <cstdint>
#include <optional>
#include <string_view>

#include <pciekit/nvidia/chip.hpp>
#include <pciekit/pci/caps/dvsec.hpp>
#include <pciekit/pci/caps/vendor_specific.hpp>
#include <pciekit/pci/function.hpp>

namespace pciekit::nvidia {

/// GB10x's firewall, which keeps the host from the BARs while firmware boots
/// (blackwell/gb100/dev_pcfg_pf0.h).
struct FirewallDvsec : Extends<Dvsec> {
  static constexpr std::string_view name = "nvidia_firewall";
  static constexpr std::string_view title = "NVIDIA BAR Firewall";
  static constexpr unsigned bytes = 0x1c;

  static bool matches(const auto& block) {
    return is_dvsec(block, vendors::nvidia, 0) && block.get(DvsecHeader1::bytes) == bytes;
  }
};

PCIEKIT_REGISTER(FirewallStatus, FirewallDvsec, 0x0a, std::uint16_t,
                 .confidence = Confidence::vendor_published) {
  PCIEKIT_FIELD(recovery, 1, 1, ro, bool);
  PCIEKIT_FIELD(mnoc_available, 3, 3, ro, bool);
  PCIEKIT_FIELD(raised, 4, 4, ro, bool);
};

PCIEKIT_REGISTER(Gb10xSecurityFault, FirewallDvsec, 0x14, std::uint32_t,
                 .confidence = Confidence::vendor_published, .name = "security_fault") {
  PCIEKIT_FIELD(causes, 31, 0, ro, Hex);
};

/// At fixed offsets in config space (hopper/gh100/dev_xtl_ep_pcfg_gpu.h, and blackwell/gb202).
struct Gh100Config {
  static constexpr std::string_view name = "nvidia_security";
  static constexpr std::string_view title = "NVIDIA Security Status";
};
struct Gb20xConfig : Extends<Gh100Config> {};

/// What its bits mean depends on the chip, and not all are faults.
PCIEKIT_REGISTER(SecurityStatus, Gh100Config, 0x2b4, std::uint32_t,
                 .confidence = Confidence::vendor_published) {
  PCIEKIT_FIELD(bits, 31, 0, ro, Hex);
};

PCIEKIT_REGISTER(Gb20xFirewallStatus, Gb20xConfig, 0x2b8, std::uint32_t,
                 .confidence = Confidence::vendor_published, .name = "firewall_status") {
  PCIEKIT_FIELD(raised, 24, 24, ro, bool);
};

/// A hypervisor adds it to tell a guest's driver that GPUs of one clique can reach each other
/// (nvpcie.h).
struct PeerApproval : Extends<VendorSpecific> {
  static constexpr std::string_view name = "nvidia_peer_approval";
  static constexpr std::string_view title = "NVIDIA Peer-to-Peer Approval";
  static constexpr unsigned bytes = 8;
  static constexpr std::uint32_t signature = 0x503250;  ///< "P2P".

  static bool matches(const auto& block);
};

PCIEKIT_REGISTER(PeerSignature, PeerApproval, 0x03, std::uint8_t,
                 .confidence = Confidence::vendor_published) {
  PCIEKIT_FIELD(signature_low, 7, 0, ro, Hex, .init = PeerApproval::signature & 0xff);
};

PCIEKIT_REGISTER(PeerClique, PeerApproval, 0x04, std::uint32_t,
                 .confidence = Confidence::vendor_published) {
  PCIEKIT_FIELD(signature_high, 15, 0, ro, Hex, .init = PeerApproval::signature >> 8);
  PCIEKIT_FIELD(version, 18, 16, ro, unsigned);
  PCIEKIT_FIELD(clique, 22, 19, ro, unsigned);
};

bool PeerApproval::matches(const auto& block) {
  return block.get(VendorSpecificLength::bytes) >= bytes && vendor_of(block) == vendors::nvidia &&
         (block.get(PeerSignature::signature_low) | block.get(PeerClique::signature_high) << 8) ==
             signature;
}

/// Nothing for a GPU that has no firewall. Throws `Unreadable` if it cannot be told.
inline std::optional<bool> firewall_raised(Function function) {
  const Family family = family_of(function.identity());
  if (family == Family::gb20x) {
    return function.header().other<Gb20xConfig>().get(Gb20xFirewallStatus::raised);
  }
  if (family != Family::gb10x) return std::nullopt;
  // NVIDIA's driver does not trust the nominal offset either.
  const auto firewall = function.find<FirewallDvsec>();
  return firewall ? std::optional(firewall->get(FirewallStatus::raised)) : std::nullopt;
}

/// Nothing unless a hypervisor has assigned one. NVIDIA's driver accepts only version 0.
inline std::optional<unsigned> peer_clique(Function function) {
  const auto approval = function.find<PeerApproval>();
  if (!approval) return std::nullopt;
  const auto word = approval->read<PeerClique>();
  return word[PeerClique::version] == 0 ? std::optional(word[PeerClique::clique]) : std::nullopt;
}

}  // namespace pciekit::nvidia
