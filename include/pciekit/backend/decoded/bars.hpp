// lspci's lines about BARs and their sizes.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <pciekit/backend/decoded/terms.hpp>
#include <pciekit/pci/bar.hpp>
#include <pciekit/pci/caps/resizable_bar.hpp>

namespace pciekit::detail::decoded {

/// `32`, `16K` or `128GB`.
inline std::optional<std::uint64_t> read_size(std::string_view text) {
  const auto digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto number = parse_number<std::uint64_t>(text.substr(0, digits));
  const auto unit = std::string_view("KMGTPE").find(digits < text.size() ? text[digits] : ' ');
  const int shift = unit == std::string_view::npos ? 0 : 10 * static_cast<int>(unit + 1);
  if (!number || *number == 0 || std::countl_zero(*number) < shift) return std::nullopt;
  return *number << shift;
}

/// A function's `Region N: Memory at ...` lines. They give the addresses that the OS uses.
class Regions {
 public:
  /// `text` follows `Region `.
  void add(std::string_view text) {
    const auto index = syntax::decimal(text);
    if (!index || *index >= regions_.size() || regions_.at(*index)) return;
    std::string_view place = after(text, " at ");
    const std::string_view address = take_word(place);
    regions_.at(*index) = {
        .address = address == "<unassigned>" ? 0 : parse_hex<std::uint64_t>(address),
        .size = read_size(after(text, "[size=")),
        .io = contains(text, "I/O ports"),
        .wide = contains(text, "64-bit"),
        .prefetchable = contains(text, " prefetchable"),
        .elsewhere = contains(text, "[virtual]") || contains(text, "[enhanced]")};
    Region& region = *regions_.at(*index);
    constexpr std::uint64_t end_of_legacy_ports = 0x400;
    if (region.io && region.address > 0 && region.address < end_of_legacy_ports)
      region.elsewhere = true;
  }

  /// lspci prints no line for a BAR that is zero.
  void put_registers(StoredConfig& config, unsigned count) const {
    for (unsigned index = 0; index < count; ++index) {
      const Region region = regions_.at(index).value_or(Region{});
      std::uint64_t bits = region.address.value_or(0);
      if (region.io) bits |= IoBar::io_space.mask;
      if (region.wide) bits |= MemoryBar::address_64_bit.mask;
      if (region.prefetchable) bits |= MemoryBar::prefetchable.mask;
      const std::uint64_t known =
          region.elsewhere ? 0 : (region.address ? ~std::uint64_t{0} : IoBar::io_space.mask);
      const auto put_half = [&](unsigned shift) {
        put_bits(config, BaseAddress::Position::value + Offset{4} * index, 4,
                 static_cast<std::uint32_t>(bits >> shift),
                 static_cast<std::uint32_t>(known >> shift));
      };
      put_half(0);
      if (region.wide && ++index < count) put_half(32);
    }
  }

  /// As sysfs has it, with the kernel's flags for the kind. Nothing unless lspci gave a size.
  [[nodiscard]] std::optional<std::string> resource_attribute() const {
    const auto sized = [](const auto& region) { return region && region->size; };
    if (std::none_of(regions_.begin(), regions_.end(), sized)) return std::nullopt;
    std::string text;
    for (const auto& region : regions_) {
      std::array<std::uint64_t, 3> line{};
      if (sized(region)) {
        const std::uint64_t start = region->address.value_or(0);
        line = {start, start + *region->size - 1,
                (region->io ? 0x100U : 0x200U) | (region->prefetchable ? 0x2000U : 0) |
                    (region->wide ? 0x100000U : 0)};
      }
      for (const std::uint64_t number : line) text.append("0x").append(hex(number, 16)) += ' ';
      text.back() = '\n';
    }
    text.pop_back();
    return text;
  }

 private:
  struct Region {
    std::optional<std::uint64_t> address = 0;
    std::optional<std::uint64_t> size = std::nullopt;
    bool io = false;
    bool wide = false;
    bool prefetchable = false;
    bool elsewhere =
        false;  ///< It comes of SR-IOV, Enhanced Allocation or legacy IDE, not the BAR.
  };

  std::array<std::optional<Region>, options_of<BaseAddress>.count> regions_;
};

/// `BAR 2: current size: 128GB, supported: 64MB 128MB ...` for each entry, in one text.
inline void read_resizable_bars(std::string_view text, Offset base, StoredConfig& config) {
  const auto exponent = [](std::string_view word) -> std::optional<std::uint32_t> {
    const std::uint64_t megabytes = read_size(word).value_or(0) >> 20;
    if (!std::has_single_bit(megabytes)) return std::nullopt;
    return std::countr_zero(megabytes);
  };
  constexpr std::string_view mark = " BAR ";
  constexpr Offset stride = options_of<ResizableBarControl>.stride;
  constexpr int small_sizes = std::popcount(ResizableBarCapability::sizes.mask);
  std::uint32_t count = 0;
  for (text = after(text, mark); !text.empty() && count < options_of<BaseAddress>.count;
       text = after(text, mark), ++count) {
    const std::string_view entry = text.substr(0, text.find(mark));
    const auto bar = syntax::decimal(entry);
    const auto size = exponent(after(entry, "current size: "));
    if (!bar || !size) return;
    std::uint64_t sizes = 0;
    for (std::string_view list = after(entry, "supported:"); !list.empty();) {
      if (const auto each = exponent(take_word(list))) sizes |= std::uint64_t{1} << *each;
    }
    const Offset at = base + stride * count;
    put(config, at, ResizableBarCapability::sizes, static_cast<std::uint32_t>(sizes));
    put(config, at, ResizableBarControl::large_sizes,
        static_cast<std::uint32_t>(sizes >> small_sizes));
    put(config, at, ResizableBarControl::bar, bar);
    put(config, at, ResizableBarControl::size, size);
  }
  if (count != 0) put(config, base, ResizableBarControl::bar_count, count);
}

}  // namespace pciekit::detail::decoded
