// Config spaces of random bytes that lead to chosen capabilities.
#pragma once

#include <array>
#include <cstdint>
#include <random>

#include <pciekit/pci/caps/cxl_device.hpp>
#include <pciekit/pci/caps/enhanced_allocation.hpp>
#include <pciekit/pci/caps/express.hpp>
#include <pciekit/pci/caps/ide.hpp>
#include <pciekit/pci/header.hpp>
#include <pciekit/sim/memory.hpp>

namespace pciekit::test {

/// A PCI Express capability, then one more in each list. Everything else is random, except what
/// lets the special cases of shared IDs match.
class RandomConfig {
 public:
  static constexpr Offset express_base = 0x40;
  static constexpr Offset standard_base = 0x80;
  static constexpr Offset extended_base = 0x100;

  sim::Memory memory;

  RandomConfig(std::mt19937& random, Address address, Offset size, std::uint16_t standard,
               std::uint16_t extended)
      : memory(address, size) {
    for (Offset offset = 0; offset < size; offset += 4)
      memory.store(offset, Width::dword, static_cast<std::uint32_t>(random()));
    const auto below = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
    const bool virtio = below(2) == 0;
    set(0, Identification::vendor(virtio ? 0x1af4 : 0x1234), Identification::device(0x1041));
    set(0, Status::capabilities_list(true));
    set(0, HeaderType::layout(static_cast<HeaderLayout>(below(2))));
    set(0, CapabilitiesPointer::first(express_base));
    set(express_base, StandardLink::id(Express::id.number), StandardLink::next(standard_base / 4));
    constexpr std::array<std::uint8_t, 9> port_types{0, 1, 4, 5, 6, 7, 8, 9, 10};
    set(express_base, ExpressCapabilities::version(1 + below(2)),
        ExpressCapabilities::port_type(PortType{port_types.at(below(port_types.size()))}));
    set(standard_base, StandardLink::id(standard), StandardLink::next(0));
    if (standard == 0x09) memory.store(standard_base + 2, Width::word, below(9) << 8 | 24);
    if (standard == EnhancedAllocation::id.number) shape_allocation();
    set(extended_base, ExtendedLink::id(extended), ExtendedLink::next(0));
    if (extended == Ide::id.number) set(extended_base, IdeCapability::last_selective_stream(1));
    if (extended == Dvsec::id.number) {
      set(extended_base, DvsecHeader1::vendor(cxl_vendor), DvsecHeader1::bytes(0x38),
          DvsecHeader1::revision(1));
      set(extended_base, DvsecHeader2::id(below(10)));
      for (const Offset range : {extended_base, extended_base + 16}) {  // lspci crashes on others.
        set(range, CxlDeviceRangeSize::media(static_cast<CxlMedia>(below(3))),
            CxlDeviceRangeSize::memory_class(static_cast<CxlMemoryClass>(below(3))),
            CxlDeviceRangeSize::interleave(static_cast<CxlInterleave>(below(8))));
      }
    }
  }

  template <class First, class... Rest>
  void set(Offset base, Assignment<First> first, Assignment<Rest>... rest) {
    using R = typename First::Register;
    const RegisterView<R, SpaceBus> place(SpaceBus(memory), base + R::Position::value);
    SpaceBus(memory).store(place.offset(), place.read().with(first, rest...).raw);
  }

 private:
  /// lspci gives up on an entry that is too short for what it holds.
  void shape_allocation() {
    set(standard_base, EnhancedAllocationEntries::count(3));
    const View<EnhancedAllocation, SpaceBus> block(SpaceBus(memory), standard_base);
    for (unsigned entry = 0; entry < 3; ++entry) {
      set(block.offset_of<EnhancedAllocationEntry>(entry) -
              EnhancedAllocationEntry::Position::value,
          EnhancedAllocationEntry::size(4));
    }
  }
};

}  // namespace pciekit::test
