// The health of each link, judged from both of its ends.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <pciekit/fabric/fabric.hpp>
#include <pciekit/fabric/link_facts.hpp>
#include <pciekit/fabric/profile.hpp>
#include <pciekit/fabric/route.hpp>

namespace pciekit {

/// `32 GT/s x16`.
inline std::string to_string(Link link) {
  return std::string(to_string(link.speed)) + " x" + std::to_string(link.lanes);
}

/// Bytes a second in each direction, after line coding and before packet headers: 8b/10b up to
/// 5 GT/s, 128b/130b up to 32 GT/s, and flits of 256 bytes that carry 242 at 64 GT/s.
constexpr double bandwidth(Link link) {
  constexpr std::array lane_bits{0.0,
                                 2.5e9 * 8 / 10,
                                 5e9 * 8 / 10,
                                 8e9 * 128 / 130,
                                 16e9 * 128 / 130,
                                 32e9 * 128 / 130,
                                 64e9 * 242 / 256};
  const auto speed = static_cast<std::size_t>(link.speed);
  return speed < lane_bits.size() ? lane_bits.at(speed) / 8 * link.lanes : 0;
}

enum class LinkState : std::uint8_t {
  full,            ///< As fast and as wide as its ends can go.
  slower_partner,  ///< As good as its weaker end allows.
  idle,            ///< A GPU's link at full width and a low speed, which is how it saves power.
  capped,          ///< Held to a lower speed by the port's Target Link Speed.
  downgraded,      ///< Slower or narrower than both ends allow.
  down,            ///< A card is present or listed, and cannot be reached.
  empty,           ///< No function lies below the port.
  unknown,
};
constexpr std::string_view to_string(LinkState state) {
  return label(state, {"full", "slower-partner", "idle", "capped", "downgraded", "down", "empty",
                       "unknown"});
}

struct LinkEnd {
  Address address;
  std::optional<Link> capable;
};

/// It has at least one end.
struct LinkReport {
  std::optional<LinkEnd> upper;  ///< Nothing if the source lacks the port.
  std::optional<LinkEnd> lower;  ///< The first function below the port.
  std::optional<Link> running = std::nullopt;
  std::optional<Link> best = std::nullopt;         ///< What both ends allow.
  std::optional<LinkSpeed> target = std::nullopt;  ///< The port's Target Link Speed.
  LinkState state = LinkState::unknown;
  std::string trouble = {};  ///< Why it is unknown.

  /// The function that people know the link by.
  [[nodiscard]] Address name() const { return (lower ? *lower : upper.value()).address; }
};

/// A function whose Max Payload Size is not that of the bridge above it. Whichever has the smaller
/// one takes the other's largest packets for malformed.
struct PayloadMismatch {
  Address function;
  PayloadSize size;
  Address bridge;
  PayloadSize bridge_size;
};

struct ErrorReport {
  Address function;
  LatchedErrors latched;
  CountedErrors counted;
};

struct LinkHealth {
  std::vector<LinkReport> links;  ///< In order of their upper ends.
  std::vector<PayloadMismatch> mismatches;
  std::vector<ErrorReport> errors;
  std::vector<Cause> unreadable;  ///< The functions whose errors cannot be read.

  /// The link of which `end` is the port or the first function below, or null.
  [[nodiscard]] const LinkReport* at(Address end) const {
    const auto found = std::ranges::find_if(links, [&](const LinkReport& link) {
      return (link.upper && link.upper->address == end) || link.name() == end;
    });
    return found != links.end() ? &*found : nullptr;
  }
};

/// A card that never came up may be powered off on purpose. One that was listed has been lost.
inline Severity severity_of(const LinkReport& link) {
  if (link.state == LinkState::unknown) return Severity::unknown;
  if (link.state == LinkState::down) return link.lower ? Severity::fault : Severity::warning;
  if (link.state == LinkState::downgraded) return Severity::fault;
  return link.state == LinkState::capped ? Severity::warning : Severity::fine;
}

/// Healthy machines hold correctable errors from link training, and Unsupported Requests from
/// enumeration, so neither counts.
inline Severity severity_of(const ErrorReport& errors) {
  const std::uint32_t serious = ~AerUncorrectableStatus::unsupported_request.mask;
  if ((errors.latched.fatal.raw & serious) != 0 || errors.counted.fatal != 0) {
    return Severity::fault;
  }
  const bool non_fatal =
      (errors.latched.non_fatal.raw & serious) != 0 || errors.counted.non_fatal != 0;
  return non_fatal ? Severity::warning : Severity::fine;
}

inline Severity severity_of(const LinkHealth& health) {
  Severity worst = health.mismatches.empty() ? Severity::fine : Severity::warning;
  if (!health.unreadable.empty()) worst = Severity::unknown;
  for (const LinkReport& link : health.links) worst = std::max(worst, severity_of(link));
  for (const ErrorReport& errors : health.errors) worst = std::max(worst, severity_of(errors));
  return worst;
}

namespace detail {

inline std::optional<Link> lesser(std::optional<Link> one, std::optional<Link> other) {
  if (!one || !other) return one ? one : other;
  return Link{std::min(one->speed, other->speed), std::min(one->lanes, other->lanes)};
}

class LinkJudge {
 public:
  LinkJudge(const Fabric& fabric, std::span<const LinkFacts> facts)
      : fabric_(&fabric), facts_(facts), first_child_(fabric.nodes.size()) {
    for (const Node& node : fabric.nodes) {
      if (node.parent && first_child_[*node.parent] == nullptr) first_child_[*node.parent] = &node;
    }
  }

  /// The link that `node` is the upper end of, or the lower end where the source has no other.
  [[nodiscard]] std::optional<LinkReport> link_of(const Node& node) const {
    const PortType* type = node.port_type.get();
    if (type != nullptr && faces_downstream(*type)) return judge(&node, first_child(node));
    if (type == nullptr && node.port_type.unknown() && node.is_bridge() && node.responding &&
        first_child(node) != nullptr) {
      return judge(&node, first_child(node));
    }
    if (node.detached && node.address.function == 0 && !node.virtual_function) {
      return judge(nullptr, &node);
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] const Node* first_child(const Node& node) const {
    return first_child_[fabric_->index_of(node)];
  }

  [[nodiscard]] const LinkFacts& facts_of(const Node* node) const {
    static const LinkFacts none;
    return node != nullptr ? facts_[fabric_->index_of(*node)] : none;
  }

  /// A GPU, or the switch that AMD and Intel build into theirs.
  [[nodiscard]] bool is_gpu_card(const Node& top) const {
    const Node* node = &top;
    while (node->is_bridge() && first_child(*node) != nullptr) node = first_child(*node);
    return node->role == Role::gpu && node->identity.vendor == top.identity.vendor;
  }

  [[nodiscard]] LinkReport judge(const Node* upper, const Node* lower) const {
    const LinkFacts& above = facts_of(upper);
    const LinkFacts& below = facts_of(lower);
    LinkReport link;
    if (upper != nullptr) link.upper = {upper->address, above.capable};
    if (lower != nullptr) link.lower = {lower->address, below.capable};
    if (lower == nullptr || !lower->responding) {
      const bool lost = lower != nullptr || (above.card_present == true && above.active == false);
      link.state = lost ? LinkState::down : LinkState::empty;
      if (!lost && above.card_present == true && above.active == true) {
        link.state = LinkState::unknown;
        link.trouble = "a card's link is up, but no function is listed below the port";
      }
      return link;
    }
    link.running = lesser(above.running, below.running);
    link.target = above.target;
    if (above.capable && below.capable) link.best = lesser(above.capable, below.capable);
    link.state = state_of(link, above, *lower);
    if (link.state == LinkState::unknown) link.trouble = why_unknown(link, above, below);
    return link;
  }

  [[nodiscard]] LinkState state_of(const LinkReport& link, const LinkFacts& above,
                                   const Node& lower) const {
    // An end that runs at its own limit proves the link sound, whatever the other end can do.
    const auto limit = lesser(above.capable, facts_of(&lower).capable);
    if (!link.running || !limit) return LinkState::unknown;
    const bool full_width = link.running->lanes >= limit->lanes;
    if (full_width && link.running->speed >= limit->speed) {
      const bool unequal = link.best && above.capable != facts_of(&lower).capable;
      return unequal ? LinkState::slower_partner : LinkState::full;
    }
    if (full_width && link.running->speed <= LinkSpeed::gt_5 && is_gpu_card(lower)) {
      return LinkState::idle;
    }
    if (!link.best || !fabric_->hypervisor.empty()) return LinkState::unknown;
    const bool capped = full_width && above.target == link.running->speed;
    return capped ? LinkState::capped : LinkState::downgraded;
  }

  static std::string why_unknown(const LinkReport& link, const LinkFacts& above,
                                 const LinkFacts& below) {
    if (link.best && link.running) return "a guest cannot see the port at the host's end";
    if (!link.upper) return "the source lacks the port above it";
    if (!below.trouble.empty()) return below.trouble;
    return above.trouble.empty() ? "an end states no speed or width" : above.trouble;
  }

  const Fabric* fabric_;
  std::span<const LinkFacts> facts_;
  std::vector<const Node*> first_child_;
};

inline bool any_error(const LatchedErrors& latched, const CountedErrors& counted) {
  return (latched.fatal.raw | latched.non_fatal.raw | latched.correctable.raw | counted.fatal |
          counted.non_fatal | counted.correctable) != 0;
}

}  // namespace detail

/// Covers the functions that the survey examined.
inline LinkHealth link_health(const Fabric& fabric, std::span<const LinkFacts> facts) {
  const detail::LinkJudge judge(fabric, facts);
  LinkHealth health;
  for (const Node& node : fabric.nodes) {
    const bool wanted = node.examined || (!node.listed && node.is_bridge());
    if (!wanted) continue;
    if (auto link = judge.link_of(node)) health.links.push_back(std::move(*link));
    if (!node.listed) continue;

    const LinkFacts& own = facts[fabric.index_of(node)];
    const auto above = node.parent ? facts[*node.parent].payload : std::nullopt;
    if (own.payload && above && *own.payload != *above) {
      health.mismatches.push_back(
          {node.address, *own.payload, fabric.parent(node)->address, *above});
    }
    const LatchedErrors latched =
        own.latched.get() != nullptr ? *own.latched.get() : LatchedErrors{};
    if (detail::any_error(latched, own.counted)) {
      health.errors.push_back({node.address, latched, own.counted});
    }
    if (own.latched.unknown()) health.unreadable.push_back({node.address, 0, own.trouble});
  }
  return health;
}

inline LinkHealth link_health(Machine& machine, const Fabric& fabric) {
  return link_health(fabric, read_link_facts(machine, fabric));
}

}  // namespace pciekit
