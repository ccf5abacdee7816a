// What one function says of its link, its payload size and the errors that it has seen.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pciekit/fabric/fabric.hpp>
#include <pciekit/fabric/survey.hpp>
#include <pciekit/pci/cached_config.hpp>
#include <pciekit/pci/caps/aer.hpp>
#include <pciekit/pci/caps/express.hpp>

namespace pciekit {

/// The errors that AER holds latched, less those that are masked. A bit stays set until software
/// clears it, so it says "at least once", and gives no rate.
struct LatchedErrors {
  Value<AerUncorrectableStatus> fatal;
  Value<AerUncorrectableStatus> non_fatal;
  Value<AerCorrectableStatus> correctable;
};

/// Where Linux handles AER it clears those bits, and keeps these totals since boot instead.
struct CountedErrors {
  std::uint64_t fatal = 0;
  std::uint64_t non_fatal = 0;
  std::uint64_t correctable = 0;
};

/// A member is empty if the function lacks the register, leaves it zero, or cannot be read.
struct LinkFacts {
  std::optional<Link> capable;
  std::optional<Link> running;
  std::optional<LinkSpeed> target;  ///< The speed above which software forbids it to train.
  std::optional<bool> active;       ///< Whether the data link layer is up.
  std::optional<bool> card_present;
  std::optional<PayloadSize> payload;
  Fact<LatchedErrors> latched;
  CountedErrors counted;
  std::string trouble;  ///< Why something could not be read.
};

namespace detail {

/// Runs `read`. What it cannot read stays unknown, and the first reason goes to `trouble`.
template <class Read>
void attempt(std::string& trouble, Read read) {
  try {
    read();
  } catch (const Unreadable& error) {
    if (trouble.empty()) trouble = cause_of(error);
  }
}

inline std::optional<Link> stated(Link link) {
  if (to_string(link.speed).empty() || link.lanes == 0) return std::nullopt;
  return link;
}

inline void read_link(const ConfigView<Express>& express, LinkFacts& facts) {
  const auto capabilities = express.read<LinkCapabilities>();
  facts.capable = stated(
      {capabilities[LinkCapabilities::max_speed], capabilities[LinkCapabilities::max_width]});
  const auto status = express.read<LinkStatus>();
  facts.running = stated({status[LinkStatus::speed], status[LinkStatus::width]});
  if (!faces_downstream(port_type(express))) return;
  if (capabilities[LinkCapabilities::link_active_reporting]) {
    facts.active = status[LinkStatus::link_active];
  }
  if (const auto slot = express.read_if_present<SlotStatus>()) {
    facts.card_present = (*slot)[SlotStatus::card_present];
  }
  if (const auto control = express.read_if_present<LinkControl2>()) {
    const LinkSpeed target = (*control)[LinkControl2::target_speed];
    if (!to_string(target).empty()) facts.target = target;
  }
}

inline PayloadSize read_payload(const ConfigView<Express>& express) {
  return express.has<DeviceControl>() ? express.get(DeviceControl::max_payload)
                                      : express.get(BridgeDeviceControl::max_payload);
}

/// Two reads of a function that has seen no error.
inline LatchedErrors read_latched(const ConfigView<Aer>& aer) {
  LatchedErrors errors{{}, {}, aer.read<AerCorrectableStatus>()};
  if (errors.correctable.raw != 0) errors.correctable.raw &= ~aer.read<AerCorrectableMask>().raw;
  if (std::uint32_t seen = aer.read<AerUncorrectableStatus>().raw; seen != 0) {
    // Bit 0 has been undefined since PCIe 1.1, and must be ignored.
    seen &= ~(aer.read<AerUncorrectableMask>().raw | AerUncorrectableStatus::training.mask);
    const std::uint32_t fatal = aer.read<AerUncorrectableSeverity>().raw;
    errors.fatal.raw = seen & fatal;
    errors.non_fatal.raw = seen & ~fatal;
  }
  return errors;
}

/// The number that ends an `aer_dev_*` attribute, on its line `TOTAL_ERR_*`.
inline std::optional<std::uint64_t> error_total(Function function, std::string_view name) {
  const std::string text = function.attribute(name).value_or("");
  return parse_number<std::uint64_t>(std::string_view(text).substr(text.rfind(' ') + 1));
}

inline CountedErrors read_counted(Function function) {
  const auto correctable = error_total(function, attribute::aer_correctable);
  if (!correctable) return {};
  return {error_total(function, attribute::aer_fatal).value_or(0),
          error_total(function, attribute::aer_non_fatal).value_or(0), *correctable};
}

inline LinkFacts read_link_facts(Function uncached, const Node& node) {
  LinkFacts facts;
  CachedConfig config(uncached.config());
  const Function function = uncached.through(config);
  attempt(facts.trouble, [&] {
    const auto express = function.find<Express>();
    if (!express || node.virtual_function) return;  // A VF uses its PF's link and payload size.
    attempt(facts.trouble, [&] { facts.payload = read_payload(*express); });
    if (express->has<LinkStatus>()) read_link(*express, facts);
  });
  attempt(facts.trouble, [&] {
    const auto aer = function.find<Aer>();
    if (aer) facts.counted = read_counted(function);
    facts.latched = Fact(aer ? std::optional(read_latched(*aer)) : std::nullopt);
  });
  return facts;
}

}  // namespace detail

/// One for each of `fabric.nodes`. Only PCI Express functions that the survey examined are read.
inline std::vector<LinkFacts> read_link_facts(Machine& machine, const Fabric& fabric) {
  std::vector<LinkFacts> all(fabric.nodes.size());
  for (const Node& node : fabric.nodes) {
    LinkFacts& facts = all[fabric.index_of(node)];
    if (node.port_type.unknown()) {
      facts.trouble = node.trouble;
    } else if (node.port_type.absent()) {
      facts.latched = Fact<LatchedErrors>(std::nullopt);
    } else {
      facts = detail::read_link_facts(machine.at(node.address), node);
    }
  }
  return all;
}

}  // namespace pciekit
