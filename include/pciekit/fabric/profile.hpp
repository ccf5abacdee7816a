// What ACS should be on each kind of platform. On some, "ACS off" is itself the fault.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <pciekit/fabric/fabric.hpp>
#include <pciekit/fabric/path.hpp>
#include <pciekit/fabric/route.hpp>
#include <pciekit/fabric/selection.hpp>

namespace pciekit {

enum class Profile : std::uint8_t {
  bare_metal,   ///< Redirection off on peer routes.
  vm_host,      ///< ACS on, with Direct Translated for functions that use ATS.
  data_direct,  ///< Grace with ConnectX-8: one direction open, from the DMA function to its GPU.
};
inline constexpr std::array profiles{Profile::bare_metal, Profile::vm_host, Profile::data_direct};
constexpr std::string_view to_string(Profile profile) {
  return label(profile, {"bare-metal", "vm-host", "data-direct"});
}

/// The ACS controls that a port should have on and off. It keeps the others as they are.
struct AcsPattern {
  std::uint16_t on = 0;
  std::uint16_t off = 0;

  /// As Linux's `config_acs` spells it: `1`, `0` or `x` for each control, bit 0 last.
  static constexpr AcsPattern of(std::string_view flags) {
    AcsPattern pattern;
    for (const char flag : flags) {
      pattern.on = static_cast<std::uint16_t>(pattern.on << 1 | (flag == '1' ? 1 : 0));
      pattern.off = static_cast<std::uint16_t>(pattern.off << 1 | (flag == '0' ? 1 : 0));
    }
    return pattern;
  }

  /// A control that the port does not implement is left out.
  [[nodiscard]] constexpr Value<AcsControl> applied_to(const AcsState& acs) const {
    return {static_cast<std::uint16_t>((acs.control.raw & ~off) | (on & acs.capability.raw))};
  }

  friend constexpr bool operator==(AcsPattern, AcsPattern) = default;
};

/// Those for VM hosts and Data Direct are what NVIDIA's rdma_topo, in rdma-core, checks for.
namespace acs_patterns {
inline constexpr AcsPattern no_redirect{0, acs_redirect_bits};
inline constexpr AcsPattern isolating = AcsPattern::of("xx111x1");
inline constexpr AcsPattern isolating_but_translated = AcsPattern::of("1x111x1");
inline constexpr AcsPattern toward_data_direct = AcsPattern::of("xx110x1");
inline constexpr AcsPattern toward_data_direct_gpu = AcsPattern::of("xx101x1");
inline constexpr AcsPattern data_direct_root = AcsPattern::of("xx111x0");
}  // namespace acs_patterns

/// The pattern for each function with ACS that a profile has a view on.
using AcsTargets = std::map<Address, AcsPattern>;

struct Detection {
  Profile profile;
  std::string reason;
};

namespace detail {

inline bool is_grace_port(const Node& node) {
  return node.identity.vendor == vendors::nvidia && node.is_bridge() && !node.parent;
}

inline void want(AcsTargets& targets, const Node& node, AcsPattern pattern) {
  if (node.acs.get() == nullptr) return;
  targets[node.address].on |= pattern.on;
  targets[node.address].off |= pattern.off;
}

inline void want_bare_metal(AcsTargets& targets, const Path& path) {
  // A function's own ACS counts only in Linux's test, which a route through the root never passes.
  for (const Node* node : path.hops()) {
    if (path.turns || node->is_bridge()) want(targets, *node, acs_patterns::no_redirect);
  }
}

inline void want_vm_host(AcsTargets& targets, const Fabric& fabric, const Path& path) {
  for (const auto* side : {&path.up, &path.down}) {
    const Node& end = *side->front();
    for (const Node* port : fabric.lineage(end)) {
      if (port != &end) want(targets, *port, acs_patterns::isolating);
    }
    if (path.turns && end.ats_enabled.is(true) &&
        side->back()->port_type.is(PortType::downstream_port)) {
      want(targets, *side->back(), acs_patterns::isolating_but_translated);
    }
  }
}

inline AcsTargets data_direct_targets(const Fabric& fabric) {
  AcsTargets targets;
  for (const auto& [gpu, peer] : gpu_peers(fabric).pairs) {
    if (!is_data_direct(fabric.at(peer))) continue;
    const Path path = path_between(fabric, fabric.at(peer), fabric.at(gpu));
    if (!path.turns) continue;
    want(targets, path.source_side(), acs_patterns::toward_data_direct);
    want(targets, path.target_side(), acs_patterns::toward_data_direct_gpu);
    const Node& top = fabric.top(path.source_side());
    if (top.port_type.is(PortType::root_port)) want(targets, top, acs_patterns::data_direct_root);
  }
  for (const Node& node : fabric.nodes) {
    const bool ours =
        is_grace_port(node) || (node.is_bridge() && node.identity.vendor == vendors::mellanox);
    if (ours && !targets.contains(node.address)) want(targets, node, acs_patterns::isolating);
  }
  return targets;
}

}  // namespace detail

/// Errs towards the profiles that keep ACS on, so that a default run breaks no such platform.
inline Detection detect_profile(const Fabric& fabric) {
  bool passed_through = false;
  bool hosts_own_gpu = false;
  const Node* translated = nullptr;
  for (const Node& node : fabric.nodes) {
    if (is_data_direct(node) && detail::is_grace_port(fabric.top(node))) {
      return {Profile::data_direct,
              to_string(node.address) + " is a Data Direct function below a Grace root port"};
    }
    if (node.role == Role::gpu) {
      passed_through = passed_through || node.passed_through();
      hosts_own_gpu = hosts_own_gpu || (!node.passed_through() && !node.driver.empty());
    }
    if (!node.ats_enabled.is(true)) continue;
    for (const Node* port : fabric.lineage(node)) {
      if (port->redirects() && detail::control_on(*port, AcsControl::direct_translated.mask))
        translated = port;
    }
  }
  if (passed_through && !hosts_own_gpu)
    return {Profile::vm_host, "every GPU that has a driver is bound to vfio"};
  if (translated != nullptr) {
    return {Profile::vm_host,
            to_string(translated->address) + " redirects all but the requests that ATS translated"};
  }
  return {Profile::bare_metal, "no sign of a VM host or of Data Direct"};
}

/// A pair whose route cannot be read in full contributes nothing: half a fix proves nothing.
inline AcsTargets acs_targets(const Fabric& fabric, const Selection& selection, Profile profile) {
  const AcsTargets platform =
      profile == Profile::data_direct ? detail::data_direct_targets(fabric) : AcsTargets{};
  AcsTargets targets = selection.named ? AcsTargets{} : platform;
  for (const auto& [one, other] : selection.pairs) {
    const Path path = path_between(fabric, fabric.at(one), fabric.at(other));
    if (!detail::gaps_in(path, path.hops()).empty()) continue;
    if (profile == Profile::bare_metal) detail::want_bare_metal(targets, path);
    if (profile == Profile::vm_host) detail::want_vm_host(targets, fabric, path);
    if (profile != Profile::data_direct) continue;
    for (const Node* end : {path.up.front(), path.down.front()}) {
      for (const Node* port : fabric.lineage(*end)) {
        if (const auto found = platform.find(port->address); found != platform.end())
          targets.insert(*found);
      }
    }
  }
  return targets;
}

/// Whether the profile means this route to be redirected.
inline bool intends_redirect(const Fabric& fabric, Profile profile, const Route& route) {
  const Node& source = fabric.at(route.from);
  if (profile == Profile::data_direct)
    return !is_data_direct(source) || fabric.at(route.to).role != Role::gpu;
  return profile == Profile::vm_host && !source.ats_enabled.is(true);
}

/// Whether the profile accepts a caveat as the price of keeping ACS and the IOMMU on.
inline bool intends(Profile profile, Caveat caveat) {
  return profile != Profile::bare_metal && caveat != Caveat::guest;
}

/// How bad a route is, mildest first.
enum class Severity : std::uint8_t { fine, warning, unknown, fault };

inline Severity severity_of(const Fabric& fabric, Profile profile, const Route& route) {
  if (route.verdict == Verdict::blocked) return Severity::fault;
  if (route.verdict == Verdict::redirected && !intends_redirect(fabric, profile, route))
    return Severity::fault;
  if (route.verdict == Verdict::unknown) return Severity::unknown;
  const bool accepted = std::ranges::all_of(route.findings, [&](const RouteFinding& finding) {
    return intends(profile, finding.caveat);
  });
  return accepted ? Severity::fine : Severity::warning;
}

}  // namespace pciekit
