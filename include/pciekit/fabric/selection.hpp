// The pairs of functions whose routes matter.
#pragma once

#include <algorithm>
#include <compare>
#include <map>
#include <span>
#include <vector>

#include <pciekit/fabric/fabric.hpp>
#include <pciekit/fabric/route.hpp>

namespace pciekit {

/// Two functions, for the routes between them in both directions.
struct Peers {
  Address one;
  Address other;

  friend constexpr auto operator<=>(const Peers&, const Peers&) = default;
};

struct Selection {
  std::vector<Peers> pairs;
  bool named = false;  ///< The caller chose them, so a plan leaves all else alone.
};

/// Each of `from` with each of `to` but itself.
inline Selection between(std::span<const Address> from, std::span<const Address> to) {
  Selection selection{{}, true};
  for (const Address one : from) {
    for (const Address other : to) {
      if (one != other) selection.pairs.push_back({std::min(one, other), std::max(one, other)});
    }
  }
  if (selection.pairs.empty()) throw InputError("a route needs two different functions");
  std::ranges::sort(selection.pairs);
  selection.pairs.erase(std::ranges::unique(selection.pairs).begin(), selection.pairs.end());
  return selection;
}

inline Selection between(AnyAddress one, AnyAddress other) {
  return between(std::vector<Address>{one}, std::vector<Address>{other});
}

/// The DMA function through which a ConnectX-8 reaches a GPU on Grace.
inline bool is_data_direct(const Node& node) {
  return node.identity.vendor == vendors::mellanox && node.identity.device == 0x2100;
}

/// Whether it is a GPU, or something that exchanges data with one. A VF shares its PF's ports, so
/// it counts only where a guest has it.
inline bool is_peer(const Node& node) {
  const bool kind = node.role == Role::gpu || node.role == Role::nic || node.role == Role::nvme ||
                    is_data_direct(node);
  return kind && (!node.virtual_function || node.passed_through());
}

/// Each GPU with the GPUs, NICs and NVMe drives under its switches. Where a source lacks the
/// bridges that would tell, a pair is included, and its verdict is `unknown`.
inline Selection gpu_peers(const Fabric& fabric) {
  std::map<const Node*, std::vector<const Node*>> trees;
  std::vector<const Node*> everyone;
  std::vector<const Node*> adrift;  // They could lie in any tree of their domain.
  for (const Node& node : fabric.nodes) {
    if (!is_peer(node)) continue;
    const Node& top = fabric.top(node);
    (top.detached ? adrift : trees[&top]).push_back(&node);
    everyone.push_back(&node);
  }
  Selection selection;
  const auto pair_with = [&](const Node* gpu, const std::vector<const Node*>& peers) {
    for (const Node* peer : peers) {
      if (peer->address.domain != gpu->address.domain) continue;
      if (peer->role != Role::gpu || peer > gpu)
        selection.pairs.push_back({gpu->address, peer->address});
    }
  };
  for (const Node* gpu : everyone) {
    if (gpu->role != Role::gpu) continue;
    const Node& top = fabric.top(*gpu);
    pair_with(gpu, top.detached ? everyone : trees[&top]);
    if (!top.detached) pair_with(gpu, adrift);
  }
  std::ranges::sort(selection.pairs);
  return selection;
}

/// What may keep a pair out of `gpu_peers`: a dead function, which could be any device, and a
/// switch or a peer whose surroundings the source lacks.
inline std::vector<Cause> blind_spots(const Fabric& fabric) {
  constexpr std::uint32_t class_of_the_dead = 0xffffff;
  std::vector<Cause> spots;
  for (const Node& node : fabric.nodes) {
    if (node.identity.class_code == class_of_the_dead) {
      spots.push_back({node.address, 0, "it does not respond, so it may be a GPU or one's peer"});
    } else if (node.detached && (node.is_bridge() || is_peer(node))) {
      spots.push_back({node.address, 0, "the source lacks the bridges above it"});
    }
  }
  return spots;
}

/// Both directions of each pair.
inline std::vector<Route> routes(const Fabric& fabric, const Selection& selection) {
  std::vector<Route> routes;
  routes.reserve(2 * selection.pairs.size());
  for (const auto& [one, other] : selection.pairs) {
    routes.push_back(route(fabric, one, other));
    routes.push_back(route(fabric, other, one));
  }
  return routes;
}

}  // namespace pciekit
