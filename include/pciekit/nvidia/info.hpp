// All that can be learnt of a GPU by reading.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <pciekit/nvidia/config.hpp>
#include <pciekit/nvidia/gpu.hpp>
#include <pciekit/nvidia/state.hpp>
#include <pciekit/pci/caps/express.hpp>

namespace pciekit::nvidia {

/// A value, and how well the declaration that it was read by is attested.
template <class T>
struct Attested {
  T value;
  Confidence confidence = Confidence::vendor_published;
};

/// An item is absent if the chip does not have it, or if `gaps` says why it could not be read.
struct GpuInfo {
  template <class T>
  using Item = std::optional<Attested<T>>;

  // From the OS and config space.
  Address address;
  Identity identity;
  std::optional<std::string> driver{};
  std::optional<Link> link{};
  Item<Chip> chip{};  ///< By its device ID, unless there is a `revision`.
  Item<bool> firewall_raised{};
  Item<unsigned> peer_clique{};

  // From BAR 0.
  std::optional<std::string> revision{};
  Item<Virtualization> virtualization{};
  Item<bool> booted{};
  Item<bool> initialized_by_driver{};
  Item<std::uint32_t> memory_mebibytes{};
  Item<bool> ecc{};
  Item<ConfidentialMode> confidential_mode{};
  Item<Value<SpeedReadout>> rates{};
  Item<bool> speed_select_open{};

  std::vector<std::string> gaps{};
};

namespace detail {

/// Runs `read`. One register that fails does not cost the others.
void attempt(GpuInfo& info, const auto& read) {
  try {
    read();
  } catch (const Error& error) {
    const std::string cause = cause_of(error, info.address);
    if (std::ranges::find(info.gaps, cause) == info.gaps.end()) info.gaps.push_back(cause);
  }
}

inline void inspect_config(GpuInfo& info, Function function) {
  attempt(info, [&] {
    if (const auto express = function.find<Express>()) {
      if (const auto status = express->read_if_present<LinkStatus>()) {
        info.link = Link{(*status)[LinkStatus::speed], (*status)[LinkStatus::width]};
      }
    }
  });
  attempt(info, [&] {
    if (const auto raised = firewall_raised(function)) info.firewall_raised = {{*raised}};
  });
  attempt(info, [&] {
    if (const auto clique = peer_clique(function)) info.peer_clique = {{*clique}};
  });
}

template <class F>
void inspect_bar0(GpuInfo& info, const Bar0<F>& bar0) {
  info.virtualization = {{bar0.get(Boot1::virtualization)}};
  if (info.virtualization->value != Virtualization::physical) {
    throw Error("a virtual GPU does not have the chip's other registers");
  }
  if constexpr (F::family == Family::other) {
    throw Error("only the identity of " + to_string(info.chip->value) + " is declared");
  } else {
    info.booted = {{booted(bar0)}};
    if (!info.booted->value) throw Error("the rest means nothing until its firmware has booted");
    attempt(info, [&] { info.initialized_by_driver = {{initialized_by_driver(bar0)}}; });
    attempt(info, [&] { info.memory_mebibytes = {{framebuffer_mebibytes(bar0)}}; });
  }
  if constexpr (Has<F, FeatureReadout>) {
    attempt(info, [&] { info.ecc = {{bar0.get(FeatureReadout::dram_ecc)}}; });
  }
  if constexpr (requires { confidential_mode(bar0); }) {
    attempt(info, [&] { info.confidential_mode = {{confidential_mode(bar0)}}; });
  }
  if constexpr (Has<F, SpeedReadout>) {
    attempt(info, [&] {
      info.rates = {{bar0.template read<SpeedReadout>(), options_of<SpeedReadout>.confidence}};
    });
  }
  if constexpr (Has<F, SpeedSelectMask>) {
    attempt(info, [&] {
      info.speed_select_open = {{speed_select_open(bar0), options_of<SpeedSelectMask>.confidence}};
    });
  }
}

}  // namespace detail

/// Writes nothing, and leaves a sleeping card asleep.
inline GpuInfo inspect(Function function) {
  GpuInfo info{.address = function.address(), .identity = function.identity()};
  info.driver = function.driver();
  if (const ChipInfo* guess = find_chip(info.identity)) {
    info.chip = {{guess->chip, guess->confidence}};
  }
  if (!sleep_state(function)) detail::inspect_config(info, function);
  detail::attempt(info, [&] {
    const Gpu gpu(function);
    info.chip = {{gpu.chip()}};
    info.revision = gpu.revision();
    gpu.visit([&](const auto& bar0) { detail::inspect_bar0(info, bar0); });
  });
  return info;
}

}  // namespace pciekit::nvidia
