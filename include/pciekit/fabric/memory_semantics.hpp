// What one function can do with another's memory: the promises of GPU interconnects (loads and
// stores, atomics, shared addresses, paging on demand), answered for a PCI Express route.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pciekit/fabric/links.hpp>
#include <pciekit/fabric/path.hpp>
#include <pciekit/fabric/route.hpp>
#include <pciekit/pci/bar.hpp>
#include <pciekit/pci/cached_config.hpp>
#include <pciekit/pci/caps/pri.hpp>
#include <pciekit/pci/caps/resizable_bar.hpp>

namespace pciekit {

enum class Feature : std::uint8_t { absent, off, on, unknown };
constexpr std::string_view to_string(Feature feature) {
  return label(feature, {"absent", "off", "on", "unknown"});
}

struct Bottleneck {
  Address where;  ///< An end of the slowest link.
  Link running;
  Link best;  ///< The weakest end on the route: the bottleneck once every link is at its best.
};

/// AtomicOps (PCIe Base 6.15).
struct Atomics {
  Feature requester = Feature::unknown;
  std::vector<Address> not_routing;  ///< Ports on the way that cannot forward them.
  std::vector<Address> blocking;     ///< Ports that they would leave by, with Egress Blocking on.
  bool ports_known = true;
  /// The operand sizes that the target completes, in bits. 128 is for compare-and-swap alone.
  std::optional<std::vector<unsigned>> widths;

  /// Nothing if that cannot be told.
  [[nodiscard]] std::optional<bool> usable() const {
    const bool sent = requester == Feature::on || requester == Feature::unknown;
    if (!sent || !not_routing.empty() || !blocking.empty() || (widths && widths->empty())) {
      return false;
    }
    return requester == Feature::on && ports_known && widths ? std::optional(true) : std::nullopt;
  }
};

/// The target's largest memory BAR: as much of it as a peer can address at once.
struct PeerWindow {
  unsigned bar = 0;
  std::uint64_t size = 0;
  Fact<std::vector<std::uint64_t>> resizable_to = {};  ///< Ascending; absent if it is fixed.
};

struct MemorySemantics {
  Fact<Bottleneck> bottleneck;  ///< Absent if the route crosses no link.
  Atomics atomics;
  Feature ats = Feature::unknown;    ///< The source caches the IOMMU's translations.
  Feature pasid = Feature::unknown;  ///< It uses a process's own addresses.
  Feature pri = Feature::unknown;    ///< It asks for pages that are not resident.
  std::optional<PeerWindow> window;  ///< Nothing if the source gives the size of no BAR.
};

namespace detail {

inline Feature feature_of(const Fact<bool>& enabled) {
  if (enabled.unknown()) return Feature::unknown;
  return enabled.absent() ? Feature::absent : enabled.is(true) ? Feature::on : Feature::off;
}

/// A flag of the PCI Express capability. Old releases of lspci leave some out of their text.
template <class F>
Fact<bool> express_flag(Function function, const F& field) try {
  using R = typename F::Register;
  const auto express = function.find<Express>();
  if (!express || !express->template has<R>()) return Fact<bool>(std::nullopt);
  const bool set = express->get(field);
  const auto known =
      function.config().known_bits(express->template offset_of<R>(), width_of<typename R::Word>);
  return (known & F::mask) != 0 ? Fact<bool>(set) : Fact<bool>();
} catch (const Unreadable&) {
  return {};
}

/// A VF has the link, the AtomicOp controls and the page requests of its PF.
inline Function physical_function_of(Machine& machine, const Node& node) {
  const Function function = machine.at(node.address);
  const auto address =
      Address::parse(function.attribute(attribute::physical_function).value_or(""));
  return address ? machine.find(*address).value_or(function) : function;
}

class RouteReader {
 public:
  explicit RouteReader(MemorySemantics& semantics) : semantics_(&semantics) {}

  void cross_link_of(Function function) {
    LinkFacts facts;
    attempt(facts.trouble, [&] {
      const auto express = function.find<Express>();
      if (express && express->has<LinkStatus>()) read_link(*express, facts);
    });
    if (!facts.running) {
      links_known_ = links_known_ && facts.trouble.empty();
      return;
    }
    const Link best = facts.capable.value_or(*facts.running);
    if (!slowest_) slowest_ = {function.address(), *facts.running, best};
    slowest_->best = lesser(slowest_->best, best).value_or(best);
    if (bandwidth(*facts.running) < bandwidth(slowest_->running)) {
      slowest_->where = function.address();
      slowest_->running = *facts.running;
    }
  }

  void pass_port(Function port, bool leaves_by_it) {
    Atomics& atomics = semantics_->atomics;
    const auto routes = express_flag(port, DeviceCapabilities2::atomic_routing);
    const auto blocks = leaves_by_it ? express_flag(port, DeviceControl2::atomic_egress_blocking)
                                     : Fact<bool>(false);
    if (routes.absent() || routes.is(false)) atomics.not_routing.push_back(port.address());
    if (blocks.is(true)) atomics.blocking.push_back(port.address());
    if (routes.unknown() || blocks.unknown()) atomics.ports_known = false;
  }

  void skip_unknown_part() { links_known_ = semantics_->atomics.ports_known = false; }

  [[nodiscard]] Fact<Bottleneck> bottleneck() const {
    return links_known_ ? Fact<Bottleneck>(slowest_) : Fact<Bottleneck>();
  }

 private:
  MemorySemantics* semantics_;
  std::optional<Bottleneck> slowest_;
  bool links_known_ = true;
};

inline std::optional<std::vector<unsigned>> completer_widths(Function target) {
  std::vector<unsigned> widths;
  const auto add = [&](const auto& field, unsigned bits) {
    const Fact<bool> completes = express_flag(target, field);
    if (completes.is(true)) widths.push_back(bits);
    return !completes.unknown();
  };
  const bool known = add(DeviceCapabilities2::atomic_completer_32, 32) &&
                     add(DeviceCapabilities2::atomic_completer_64, 64) &&
                     add(DeviceCapabilities2::cas_completer_128, 128);
  return known ? std::optional(widths) : std::nullopt;
}

inline std::vector<PeerWindow> resizable_windows(Function target) {
  std::vector<PeerWindow> windows;
  const auto block = target.find<ResizableBar>();
  for (unsigned i = 0; block && i < block->count<ResizableBarControl>(); ++i) {
    const auto control = block->read<ResizableBarControl>(i);
    constexpr unsigned small_sizes = 28;
    const std::uint64_t offered = block->get(ResizableBarCapability::sizes, i) |
                                  std::uint64_t{control[ResizableBarControl::large_sizes]}
                                      << small_sizes;
    std::vector<std::uint64_t> sizes;
    for (unsigned size = 0; size <= static_cast<unsigned>(BarSize::largest); ++size) {
      if ((offered >> size & 1) != 0) sizes.push_back(bytes_in(static_cast<BarSize>(size)));
    }
    windows.push_back({control[ResizableBarControl::bar],
                       bytes_in(control[ResizableBarControl::size]),
                       Fact<std::vector<std::uint64_t>>(sizes)});
  }
  return windows;
}

inline std::optional<PeerWindow> largest_window(Function target) {
  std::string trouble;
  std::vector<PeerWindow> windows;
  attempt(trouble, [&] { windows = resizable_windows(target); });
  using Sizes = Fact<std::vector<std::uint64_t>>;
  const Sizes fixed = trouble.empty() ? Sizes(std::nullopt) : Sizes();
  attempt(trouble, [&] {
    for (const Bar& bar : bars_of(target)) {
      if (bar.kind != BarKind::io && bar.size) windows.push_back({bar.index, *bar.size, fixed});
    }
  });
  if (windows.empty()) return std::nullopt;
  return *std::ranges::max_element(windows, {}, &PeerWindow::size);  // The first of equals.
}

}  // namespace detail

/// Follows the way that the route's requests take: through the root complex unless it is direct.
inline MemorySemantics memory_semantics(Machine& machine, const Fabric& fabric,
                                        const Route& route) {
  const Node& source = fabric.at(route.from);
  const Node& target = fabric.at(route.to);
  Path path = path_between(fabric, source, target);
  const bool turns = path.turns && route.verdict != Verdict::redirected;
  if (!turns) path = {fabric.lineage(source), fabric.lineage(target)};

  MemorySemantics semantics;
  detail::RouteReader reader(semantics);
  if (route.verdict == Verdict::unknown) reader.skip_unknown_part();
  for (const auto* side : {&path.up, &path.down}) {
    for (const Node* node : *side) {
      if (!node->listed || (!turns && node->detached)) reader.skip_unknown_part();
      if (!node->listed) continue;
      const Function uncached = detail::physical_function_of(machine, *node);
      CachedConfig config(uncached.config());
      const Function function = uncached.through(config);
      const bool inside_one_device = turns && !side->back()->is_bridge() && node == side->back();
      if (!inside_one_device) reader.cross_link_of(function);
      if (!node->is_bridge()) continue;
      const bool faces_down =
          node->port_type.get() != nullptr && faces_downstream(*node->port_type.get());
      reader.pass_port(function, faces_down == (side == &path.down));
    }
  }
  semantics.bottleneck = reader.bottleneck();
  std::vector<Address>& not_routing = semantics.atomics.not_routing;  // A detour passes some twice.
  std::ranges::sort(not_routing);
  not_routing.erase(std::ranges::unique(not_routing).begin(), not_routing.end());

  const Function requester = detail::physical_function_of(machine, source);
  semantics.atomics.requester =
      detail::feature_of(detail::express_flag(requester, DeviceControl2::atomic_requester));
  semantics.ats = detail::feature_of(source.ats_enabled);
  semantics.pasid = detail::feature_of(source.pasid_enabled);
  Node scratch;
  semantics.pri = detail::feature_of(detail::read_fact<Pri>(
      requester, scratch, [](auto pri) { return pri.get(PriControl::enable); }));

  const Function completer = machine.at(target.address);
  CachedConfig config(completer.config());
  semantics.atomics.widths = detail::completer_widths(completer.through(config));
  semantics.window = detail::largest_window(completer.through(config));
  return semantics;
}

}  // namespace pciekit
