// Resizable BAR (PCIe Base 7.8.6).
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct ResizableBarControl;

struct ResizableBar : ExtendedCapability<0x0015> {
  static constexpr std::string_view name = "resizable_bar";
  static constexpr std::string_view title = "Resizable BAR";

  /// How many pairs of registers there are, which the first Control register tells.
  template <class Block, Bus B, class Control = ResizableBarControl>
  static std::uint32_t variant(const View<Block, B>& block) {
    constexpr unsigned most_bars = 6;
    const RegisterView<Control, B> first(block.bus(), block.template offset_of<Control>());
    const unsigned count = first.get(Control::bar_count);
    return count == 0 || count > most_bars ? 1 : count;
  }
};

/// 1 MiB, shifted left by this.
enum class BarSize : std::uint8_t { largest = 43 };

/// 0 for a reserved value.
constexpr std::uint64_t bytes_in(BarSize size) {
  return size <= BarSize::largest ? std::uint64_t{1} << (20 + static_cast<unsigned>(size)) : 0;
}

inline std::string to_string(BarSize size) {
  if (size > BarSize::largest) return {};
  const auto exponent = static_cast<unsigned>(size);
  return std::to_string(1U << exponent % 10)
      .append(label(exponent / 10, {" MiB", " GiB", " TiB", " PiB", " EiB"}));
}

/// Bit n of `sizes` offers `BarSize` n.
PCIEKIT_REGISTER(ResizableBarCapability, ResizableBar, 0x04, std::uint32_t, .stride = 8) {
  PCIEKIT_FIELD(sizes, 31, 4, ro, Hex);

  static unsigned elements(const auto& block) { return block.variant(); }
};

/// A new size leaves the BAR's address undefined, so it is set first, with memory decoding off.
PCIEKIT_REGISTER(ResizableBarControl, ResizableBar, 0x08, std::uint32_t, .stride = 8) {
  PCIEKIT_FIELD(bar, 2, 0, ro, unsigned);
  PCIEKIT_FIELD(bar_count, 7, 5, ro, unsigned);  ///< In the first element alone.
  PCIEKIT_FIELD(size, 13, 8, rw, BarSize);
  PCIEKIT_FIELD(large_sizes, 31, 16, ro, Hex);  ///< Continues `ResizableBarCapability::sizes`.

  static unsigned elements(const auto& block) { return block.variant(); }
};

}  // namespace pciekit
