// A simulated copy of any machine: a dump, say, to rehearse changes on.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include <pciekit/pci/bar.hpp>
#include <pciekit/pci/cached_config.hpp>
#include <pciekit/pci/catalog.hpp>
#include <pciekit/sim/machine.hpp>

namespace pciekit::sim {

namespace detail {

inline void copy_bytes(Space& config, Device& device) {
  for (Offset offset = 0; offset < extended_config_size; offset += 4) {
    if (const auto dword = config.try_load(offset, Width::dword)) {
      device.memory().store(offset, Width::dword, *dword);
      continue;
    }
    for (Offset at = offset; at < offset + 4; ++at) {
      const auto byte = config.try_load(at, Width::byte);
      byte ? device.memory().store(at, Width::byte, *byte) : device.hide(at);
    }
  }
}

/// Where the source does not know a BAR's size, all its address bits take writes.
inline void copy_bars(Function function, Device& device) {
  try {
    for (const Bar& bar : bars_of(function)) {
      const Offset at = BaseAddress::Position::value + Offset{4} * bar.index;
      if (bar.size && std::has_single_bit(*bar.size) && bar.address % *bar.size == 0 &&
          function.config().load(at, Width::dword) != 0) {
        device.add_bar(bar);
        continue;
      }
      device.implement_only(
          at, bar.kind == BarKind::io ? IoBar::address.mask : MemoryBar::address.mask);
      if (bar.kind == BarKind::memory_64) device.implement_only(at + 4, ~0U);
    }
  } catch (const Unreadable&) {  // NOLINT(bugprone-empty-catch): its BARs stay read-only.
  }
}

}  // namespace detail

/// Capabilities in `catalog` behave as declared, and others are read-only. Bytes that the source
/// lacks stay unreadable.
inline Machine load(pciekit::Machine& source, const Catalog& catalog) {
  Machine machine;
  for (const std::string_view name : machine_attribute::all) {
    const auto value = source.attribute(name);
    value ? machine.give_attribute(name, *value) : machine.remove_attribute(name);
  }
  for (const Function original : source.functions()) {
    CachedConfig config(original.config());
    const Function function = original.through(config);
    const auto type = config.try_load(HeaderType::Position::value, Width::byte);
    Device& device = machine.add_bare(function.address(), function.identity(),
                                      HeaderType::layout.decode(type.value_or(0xff)));
    detail::copy_bytes(config, device);
    detail::copy_bars(function, device);
    for (CapabilityWalk walk(config); const auto entry = walk.next();) {
      if (const BlockInfo* block = catalog.find(config, *entry)) {
        device.attach(*block, entry->offset, entry->id.list_end());
      }
    }
    for (const std::string_view name : attribute::descriptive) {
      if (auto value = function.attribute(name)) device.give_attribute(name, std::move(*value));
    }
  }
  return machine;
}

}  // namespace pciekit::sim
