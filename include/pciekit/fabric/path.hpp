// The way from one function to another through the tree, whatever ACS says.
#pragma once

#include <vector>

#include <pciekit/fabric/fabric.hpp>

namespace pciekit {

/// It points into its `Fabric`.
struct Path {
  std::vector<const Node*> up;    ///< The source and the bridges above it, up to the turn.
  std::vector<const Node*> down;  ///< The target and the bridges above it, up to the turn.
  const Node* shared = nullptr;   ///< The nearest bridge above both.
  bool turns = false;             ///< Whether it can turn below the root complex.

  /// The port, or the function of a multi-function device, that decides about requests.
  [[nodiscard]] const Node& source_side() const { return *up.back(); }
  /// The one that decides about their completions.
  [[nodiscard]] const Node& target_side() const { return *down.back(); }

  /// All that Linux looks at for its own peer DMA (calc_map_type_and_dist), source first.
  [[nodiscard]] std::vector<const Node*> hops() const {
    std::vector<const Node*> hops;
    hops.reserve(up.size() + 1 + down.size());
    hops.insert(hops.end(), up.begin(), up.end());
    if (shared != nullptr) hops.push_back(shared);
    hops.insert(hops.end(), down.rbegin(), down.rend());
    return hops;
  }
};

namespace detail {

/// Whether two functions with no bridge above them are parts of one device or one switch.
inline bool joined_at_the_top(const Node& one, const Node& other) {
  if (one.address.domain != other.address.domain || one.address.bus != other.address.bus)
    return false;
  if (one.port_type.is(PortType::downstream_port))
    return other.port_type.is(PortType::downstream_port);
  return one.address.device == other.address.device && !one.is_bridge() && !other.is_bridge();
}

}  // namespace detail

/// Throws `InputError` unless the two are different functions, and neither is a bridge.
inline Path path_between(const Fabric& fabric, const Node& source, const Node& target) {
  if (&source == &target) {
    throw InputError(to_string(source.address) + ": a route needs two different functions");
  }
  for (const Node* end : {&source, &target}) {
    if (end->is_bridge()) {
      throw InputError(to_string(end->address) + " is a bridge: name a function below it");
    }
  }
  Path path{fabric.lineage(source), fabric.lineage(target)};
  while (path.up.back() == path.down.back()) {
    path.shared = path.up.back();
    path.up.pop_back();
    path.down.pop_back();
  }
  path.turns =
      path.shared != nullptr || detail::joined_at_the_top(path.source_side(), path.target_side());
  return path;
}

}  // namespace pciekit
