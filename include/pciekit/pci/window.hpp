// The addresses that a bridge forwards to its secondary side (PCIe Base 7.5.1.3).
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <pciekit/pci/config.hpp>
#include <pciekit/pci/header.hpp>

namespace pciekit {

enum class WindowKind : std::uint8_t { io, memory, prefetchable };
constexpr std::string_view to_string(WindowKind kind) {
  return label(kind, {"I/O", "memory", "prefetchable memory"});
}

struct BridgeWindow {
  WindowKind kind;
  std::uint64_t first;
  std::uint64_t last;
};

/// Leaves out a window whose limit is below its base, which is how one is closed, and one whose
/// registers are all zero, which is how an optional one is left out.
inline std::vector<BridgeWindow> open_windows(const ConfigView<BridgeHeader>& bridge) {
  std::vector<BridgeWindow> windows;
  const auto add = [&](WindowKind kind, unsigned granule_bits, std::uint64_t base,
                       std::uint64_t limit) {
    if (limit < base || limit == 0) return;
    windows.push_back({kind, base << granule_bits, ((limit + 1) << granule_bits) - 1});
  };

  const auto io = bridge.read<IoWindow>();
  const auto io_upper =
      io[IoWindow::address_32_bit] ? bridge.read<IoWindowUpper>() : Value<IoWindowUpper>{};
  add(WindowKind::io, 12, io_upper[IoWindowUpper::base] << 4 | io[IoWindow::base],
      io_upper[IoWindowUpper::limit] << 4 | io[IoWindow::limit]);

  const auto memory = bridge.read<MemoryWindow>();
  add(WindowKind::memory, 20, memory[MemoryWindow::base], memory[MemoryWindow::limit]);

  const auto lower = bridge.read<PrefetchableWindow>();
  const auto upper = [&](const auto& field) {
    return lower[PrefetchableWindow::address_64_bit] ? std::uint64_t{bridge.get(field)} << 12 : 0;
  };
  add(WindowKind::prefetchable, 20,
      upper(PrefetchableBaseUpper::address) | lower[PrefetchableWindow::base],
      upper(PrefetchableLimitUpper::address) | lower[PrefetchableWindow::limit]);
  return windows;
}

}  // namespace pciekit
