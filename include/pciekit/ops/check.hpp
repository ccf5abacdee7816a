// Routes, ACS settings, isolation and links, judged together. It never writes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <pciekit/fabric/isolation.hpp>
#include <pciekit/fabric/link_text.hpp>
#include <pciekit/fabric/links.hpp>
#include <pciekit/fabric/survey.hpp>
#include <pciekit/ops/drift.hpp>
#include <pciekit/ops/findings.hpp>

namespace pciekit {

struct Checkup {
  Fabric fabric;
  Detection detection;
  std::vector<Route> routes = {};  ///< Between each GPU and its peers.
  std::vector<LinkFacts> link_facts = {};
  LinkHealth links = {};
  std::vector<Finding> findings = {};  ///< In order of code, then of place; one for each such pair.

  [[nodiscard]] Severity severity() const {
    return findings.empty() ? Severity::fine : findings.front().severity();
  }
};

namespace detail {

inline std::string acs_difference(const Drift& drift) {
  return "ACS control is " + hex(drift.found, 4) + ", and " +
         std::string(
             label(drift.source, {"'acs apply' set", "before the reboot it was",
                                  "the kernel command line asks for", "the profile wants"})) +
         ' ' + hex(drift.wanted, 4);
}

inline Code code_of(Caveat caveat) {
  constexpr std::array by_caveat{Code::completions_redirected, Code::kernel_p2pdma,
                                 Code::translating_iommu, Code::guest};
  return by_caveat.at(static_cast<std::size_t>(caveat));
}

inline void find_in_routes(Checkup& checkup) {
  const Profile profile = checkup.detection.profile;
  std::map<std::pair<Address, Code>, std::pair<const Route*, std::size_t>> faults;
  for (const Route& route : checkup.routes) {
    const Severity severity = severity_of(checkup.fabric, profile, route);
    for (const Cause& cause : route.causes) {
      if (severity == Severity::unknown)
        checkup.findings.push_back({Code::unreadable, cause.port, cause.trouble});
      if (severity != Severity::fault) continue;
      const Code code =
          route.verdict == Verdict::blocked ? Code::route_blocked : Code::route_redirected;
      ++faults.try_emplace({cause.port, code}, &route, 0).first->second.second;
    }
  }
  for (const auto& [place, routes] : faults) {
    const auto [first, count] = routes;
    checkup.findings.push_back(
        {place.second, place.first,
         to_string(first->from) + " -> " + to_string(first->to) +
             (count > 1 ? " and " + std::to_string(count - 1) + " more" : "")});
  }
  for (const Route& route : checkup.routes) {
    for (const auto& [caveat, where] : route.findings) {
      // A port that redirects requests is one fault, however many tests it fails.
      if (intends(profile, caveat) || faults.contains({where, Code::route_redirected})) continue;
      checkup.findings.push_back(
          {code_of(caveat), caveat == Caveat::guest ? std::nullopt : std::optional(where), ""});
    }
  }
}

inline void find_in_settings(const Verification& verification, Checkup& checkup) {
  for (const Drift& drift : verification.drifts) {
    const bool of_profile = drift.source == Drift::Source::profile;
    // All that this profile wants is open routes, and those have findings of their own.
    if (of_profile && checkup.detection.profile == Profile::bare_metal) continue;
    checkup.findings.push_back(
        {of_profile ? Code::acs_profile : Code::acs_drift, drift.port, acs_difference(drift)});
  }
  for (const Cause& gap : verification.unreadable) {
    checkup.findings.push_back({Code::unreadable, gap.port, gap.trouble});
  }
  std::string entries;
  for (const std::string& entry : verification.void_entries)
    entries += (entries.empty() ? "" : ", ") + cited(entry);
  if (!entries.empty()) checkup.findings.push_back({Code::boot_entry, std::nullopt, entries});
}

inline void find_in_groups(Checkup& checkup) {
  const Fabric& fabric = checkup.fabric;
  const std::vector<std::size_t> leaders = group_leaders(fabric, true);
  for (const Node& node : fabric.nodes) {
    const Node& leader = fabric.nodes[leaders[fabric.index_of(node)]];
    if (node.is_bridge() || !node.iommu_group || !leader.iommu_group ||
        node.iommu_group == leader.iommu_group)
      continue;
    // Where it is not a control that is off, this kernel knows of isolation that 6.12 does not.
    if (isolation_of(leader) != Isolation::acs_off) continue;
    checkup.findings.push_back(
        {node.passed_through() ? Code::vfio_isolation : Code::groups_overstated, node.address,
         to_string(leader.address) + " no longer isolates it"});
  }
}

inline std::optional<Code> code_of(const LinkReport& link) {
  switch (link.state) {
    case LinkState::idle:
      return Code::link_idle;
    case LinkState::capped:
      return Code::link_capped;
    case LinkState::downgraded:
      return Code::link_downgraded;
    case LinkState::down:
      return link.lower ? Code::link_down : Code::slot_down;
    case LinkState::unknown:
      return Code::link_unknown;
    default:
      return std::nullopt;
  }
}

inline void find_in_links(Checkup& checkup) {
  for (const LinkReport& link : checkup.links.links) {
    if (const auto code = code_of(link))
      checkup.findings.push_back({*code, link.name(), describe(link)});
  }
  for (const PayloadMismatch& mismatch : checkup.links.mismatches) {
    checkup.findings.push_back({Code::payload_mismatch, mismatch.function, describe(mismatch)});
  }
  for (const ErrorReport& errors : checkup.links.errors) {
    const Severity severity = severity_of(errors);
    const Code code = severity == Severity::fault     ? Code::error_fatal
                      : severity == Severity::warning ? Code::error_non_fatal
                                                      : Code::error_minor;
    checkup.findings.push_back({code, errors.function, describe(errors)});
  }
  for (const Cause& gap : checkup.links.unreadable) {
    const bool responding = checkup.fabric.at(gap.port).responding;
    checkup.findings.push_back({responding ? Code::unreadable : Code::not_responding, gap.port,
                                responding ? gap.trouble : ""});
  }
}

}  // namespace detail

/// `fabric` is a full survey of `machine`, and `journal` that of `acs apply`, if there is one.
inline Checkup check(Machine& machine, Fabric fabric, Detection detection,
                     JournalRecord journal = {}) {
  if (fabric.nodes.empty()) throw InputError("this machine has no PCI functions");
  Checkup checkup{std::move(fabric), std::move(detection)};
  const Selection selection = gpu_peers(checkup.fabric);
  checkup.routes = routes(checkup.fabric, selection);
  checkup.link_facts = read_link_facts(machine, checkup.fabric);
  checkup.links = link_health(checkup.fabric, checkup.link_facts);

  detail::find_in_routes(checkup);
  detail::find_in_settings(verify_acs(checkup.fabric, selection, checkup.detection.profile,
                                      intent_of(machine, std::move(journal))),
                           checkup);
  detail::find_in_groups(checkup);
  detail::find_in_links(checkup);

  const auto key = [](const Finding& finding) { return std::pair(finding.code, finding.where); };
  std::ranges::stable_sort(checkup.findings, {}, key);
  const auto repeats = std::ranges::unique(checkup.findings, {}, key);
  checkup.findings.erase(repeats.begin(), repeats.end());
  return checkup;
}

/// For the profile that the machine shows.
inline Checkup check(Machine& machine) {
  Fabric fabric = survey(machine);
  Detection detection = detect_profile(fabric);
  return check(machine, std::move(fabric), std::move(detection));
}

}  // namespace pciekit
