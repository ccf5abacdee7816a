// Enhanced Allocation (PCIe Base 7.8.5): fixed resources in place of BARs.
//
// The entries vary in size. Element n of each array here belongs to entry n.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/header.hpp>

namespace pciekit {

struct EnhancedAllocation : StandardCapability<0x14> {
  static constexpr std::string_view name = "enhanced_allocation";
  static constexpr std::string_view title = "Enhanced Allocation";

  static constexpr std::uint32_t bridge_layout = 1;

  static std::uint32_t variant(const auto& block) {
    return block.template other<Header>().get(HeaderType::layout) == HeaderLayout::bridge
               ? bridge_layout
               : 0;
  }
};

enum class BarEquivalent : std::uint8_t {};
constexpr std::string_view to_string(BarEquivalent bar) {
  return label(bar, {"BAR 0", "BAR 1", "BAR 2", "BAR 3", "BAR 4", "BAR 5", "behind the bridge",
                     "not indicated", "expansion ROM", "VF BAR 0", "VF BAR 1", "VF BAR 2",
                     "VF BAR 3", "VF BAR 4", "VF BAR 5"});
}

enum class ResourceProperty : std::uint8_t { unusable_memory = 0xfd, unusable_io, unavailable };
constexpr std::string_view to_string(ResourceProperty property) {
  if (property == ResourceProperty::unusable_memory) return "unusable memory";
  if (property == ResourceProperty::unusable_io) return "unusable I/O";
  if (property == ResourceProperty::unavailable) return "unavailable";
  return label(property,
               {"memory", "prefetchable memory", "I/O", "VF prefetchable memory", "VF memory",
                "bridge memory", "bridge prefetchable memory", "bridge I/O"});
}

PCIEKIT_REGISTER(EnhancedAllocationEntries, EnhancedAllocation, 0x02, std::uint8_t) {
  PCIEKIT_FIELD(count, 5, 0, ro, unsigned);
};

PCIEKIT_REGISTER(EnhancedAllocationBusNumbers, EnhancedAllocation, 0x04, std::uint16_t) {
  PCIEKIT_FIELD(secondary, 7, 0, ro, Hex);
  PCIEKIT_FIELD(subordinate, 15, 8, ro, Hex);

  static bool exists(const auto& block) {
    return block.variant() == EnhancedAllocation::bridge_layout;
  }
};

PCIEKIT_REGISTER(EnhancedAllocationEntry, EnhancedAllocation, 0x04, std::uint32_t,
                 .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(size, 2, 0, ro, unsigned);  ///< The dwords that follow this one.
  PCIEKIT_FIELD(bar, 7, 4, ro, BarEquivalent);
  PCIEKIT_FIELD(primary, 15, 8, ro, ResourceProperty);
  PCIEKIT_FIELD(secondary, 23, 16, ro, ResourceProperty);
  PCIEKIT_FIELD(writable, 30, 30, ro, bool);
  PCIEKIT_FIELD(enable, 31, 31, rw, bool);

  static unsigned elements(const auto& block) {
    return walk(block, block.get(EnhancedAllocationEntries::count)).entries;
  }
  static Offset locate(const auto& block, unsigned index) { return walk(block, index).end; }

 private:
  struct Walked {
    unsigned entries;
    Offset end;
  };

  /// Passes up to `most` entries, and stops before one that would leave the standard space.
  template <class Block, Bus B>
  static Walked walk(const View<Block, B>& block, unsigned most) {
    Walked walked{0, Position::value + (EnhancedAllocationBusNumbers::exists(block) ? 4 : 0)};
    while (walked.entries < most && block.base() + walked.end < standard_config_size) {
      const Offset following =
          RegisterView<Self, B>(block.bus(), block.base() + walked.end).get(size);
      const Offset end = walked.end + 4 * (1 + following);
      if (block.base() + end > standard_config_size) break;
      walked = {walked.entries + 1, end};
    }
    return walked;
  }
};

/// Here and below, the address bits are read-only unless the entry is `writable`.
PCIEKIT_REGISTER(EnhancedAllocationBase, EnhancedAllocation, 0x08, std::uint32_t,
                 .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(address_64_bit, 1, 1, ro, bool);
  PCIEKIT_FIELD(address, 31, 2, rw, Aligned);

  static unsigned elements(const auto& block) { return EnhancedAllocationEntry::elements(block); }
  static bool exists(const auto& block, unsigned index) {
    return block.get(EnhancedAllocationEntry::size, index) >= 1;
  }
  static Offset locate(const auto& block, unsigned index) {
    return EnhancedAllocationEntry::locate(block, index) + 4;
  }
};

/// The resource's size, less 4 bytes.
PCIEKIT_REGISTER(EnhancedAllocationMaxOffset, EnhancedAllocation, 0x0c, std::uint32_t,
                 .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(offset_64_bit, 1, 1, ro, bool);
  PCIEKIT_FIELD(offset, 31, 2, rw, Aligned);

  static unsigned elements(const auto& block) { return EnhancedAllocationEntry::elements(block); }
  static bool exists(const auto& block, unsigned index) {
    return block.get(EnhancedAllocationEntry::size, index) >= 2;
  }
  static Offset locate(const auto& block, unsigned index) {
    return EnhancedAllocationEntry::locate(block, index) + 8;
  }
};

PCIEKIT_REGISTER(EnhancedAllocationBaseUpper, EnhancedAllocation, 0x10, std::uint32_t,
                 .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(address, 31, 0, rw, Hex);

  static unsigned elements(const auto& block) { return EnhancedAllocationEntry::elements(block); }
  static bool exists(const auto& block, unsigned index) {
    return block.get(EnhancedAllocationEntry::size, index) >= 3 &&
           block.get(EnhancedAllocationBase::address_64_bit, index);
  }
  static Offset locate(const auto& block, unsigned index) {
    return EnhancedAllocationEntry::locate(block, index) + 12;
  }
};

PCIEKIT_REGISTER(EnhancedAllocationMaxOffsetUpper, EnhancedAllocation, 0x10, std::uint32_t,
                 .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(offset, 31, 0, rw, Hex);

  static unsigned elements(const auto& block) { return EnhancedAllocationEntry::elements(block); }
  static bool exists(const auto& block, unsigned index) {
    return block.get(EnhancedAllocationEntry::size, index) >=
               (block.template has<EnhancedAllocationBaseUpper>(index) ? 4 : 3) &&
           block.get(EnhancedAllocationMaxOffset::offset_64_bit, index);
  }
  static Offset locate(const auto& block, unsigned index) {
    return EnhancedAllocationEntry::locate(block, index) +
           (block.template has<EnhancedAllocationBaseUpper>(index) ? 16 : 12);
  }
};

}  // namespace pciekit
