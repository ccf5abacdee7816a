// Arrays, layouts that depend on the device, and capabilities that repeat or share an ID.
#include <cstdint>
#include <string_view>

#include <doctest/doctest.h>

#include <pciekit/pci/standard_catalog.hpp>
#include <pciekit/sim/machine.hpp>

using namespace pciekit;

namespace {

struct Bench {
  sim::Machine machine;
  sim::Device& device;
  Function function;

  explicit Bench(PortType type = PortType::endpoint, Identity identity = {0x1234, 0x5678, 0})
      : device(machine.add_bare(
            Address{0, 1, 0, 0}, identity,
            faces_downstream(type) ? HeaderLayout::bridge : HeaderLayout::endpoint)),
        function(device) {
    device.add<Express>(ExpressCapabilities::port_type(type), LinkCapabilities::max_width(4));
  }

  void poke(Offset offset, std::uint32_t dword) {
    device.memory().store(offset, Width::dword, dword);
  }

  std::string_view decoded_as(Offset base) {
    for (const CapabilityEntry entry : function.capabilities()) {
      if (entry.offset == base) return standard_catalog().find(function.config(), entry)->name;
    }
    return "nothing";
  }
};

}  // namespace

TEST_CASE("MSI's registers move up when its address has 64 bits") {
  for (const bool wide : {false, true}) {
    Bench bench;
    const Offset base = bench.device.add<Msi>(MsiControl::address_64_bit(wide),
                                              MsiControl::per_vector_masking(true));
    const auto msi = bench.function.require<Msi>();
    CHECK(msi.has<MsiAddressUpper>() == wide);
    CHECK(msi.at<MsiData>().offset() == base + (wide ? 0x0c : 0x08));
    CHECK(msi.at<MsiMask>().offset() == base + (wide ? 0x10 : 0x0c));
    CHECK(msi.at<MsiPending>().offset() == base + (wide ? 0x14 : 0x10));
  }
}

TEST_CASE("MSI has a mask only if it says so, with a bit for each vector") {
  Bench plain;
  plain.device.add<Msi>();
  CHECK_THROWS_AS(plain.function.require<Msi>().write(MsiMask::vectors(1)), Error);

  Bench bench;
  bench.device.add<Msi>(MsiControl::per_vector_masking(true),
                        MsiControl::vectors_capable(MsiVectors::eight));
  bench.function.require<Msi>().write(MsiMask::vectors(0xffffffff));
  CHECK(bench.device.get(MsiMask::vectors) == 0xff);
}

TEST_CASE("AER has root registers on a root port alone") {
  for (const PortType type : {PortType::root_port, PortType::downstream_port, PortType::endpoint}) {
    Bench bench(type);
    bench.device.add<Aer>();
    CHECK(bench.function.require<Aer>().has<AerRootStatus>() == (type == PortType::root_port));
  }
}

TEST_CASE("AER clears one error at a time, and keeps its state over all but a loss of power") {
  Bench bench;
  bench.device.add<Aer>(AerCorrectableStatus::bad_tlp(true), AerCorrectableStatus::receiver(true));
  const auto aer = bench.function.require<Aer>();
  CHECK(aer.read<AerUncorrectableSeverity>().raw == 0x00462030);
  aer.clear(AerCorrectableStatus::receiver);
  aer.modify(AerCorrectableMask::advisory_non_fatal(false));
  bench.device.reset(Reset::conventional);
  CHECK(aer.read<AerCorrectableStatus>().raw == AerCorrectableStatus::bad_tlp.mask);
  CHECK(!aer.get(AerCorrectableMask::advisory_non_fatal));
  bench.device.reset(Reset::power);
  CHECK(aer.read<AerCorrectableStatus>().raw == 0);
  CHECK(aer.get(AerCorrectableMask::advisory_non_fatal));
}

TEST_CASE("a per-lane array is as long as the link is wide") {
  Bench bench;
  const Offset base = bench.device.add<LaneMargining>();
  const auto margining = bench.function.require<LaneMargining>();
  CHECK(margining.count<LaneMarginingStatus>() == 4);
  CHECK(margining.at<LaneMarginingStatus>(3).offset() == base + 0x16);
  CHECK_THROWS_AS(static_cast<void>(margining.at<LaneMarginingControl>(4)), Error);
}

TEST_CASE("Resizable BAR has as many entries as its first one says") {
  Bench bench;
  bench.device.add<ResizableBar>();
  const Offset base = bench.device.add<VfResizableBar>(ResizableBarControl::bar_count(2));
  CHECK(bench.function.require<ResizableBar>().count<ResizableBarControl>() == 1);
  const auto bars = bench.function.require<VfResizableBar>();
  REQUIRE(bars.count<ResizableBarCapability>() == 2);
  bars.at<ResizableBarControl>(1).modify(ResizableBarControl::size(BarSize{17}));
  CHECK(bench.device.memory().load(base + 0x10, Width::dword) == 0x1100);
}

TEST_CASE("Enhanced Allocation entries follow one another at their own sizes") {
  for (const PortType type : {PortType::endpoint, PortType::root_port}) {
    Bench bench(type);
    const Offset base = bench.device.add<EnhancedAllocation>(EnhancedAllocationEntries::count(2));
    const Offset first = base + (type == PortType::root_port ? 8 : 4);
    bench.poke(first, 2);
    bench.poke(first + 12, 3);
    bench.poke(first + 20, 0xfffffffe);  // Only the second entry's offset has 64 bits.
    const auto block = bench.function.require<EnhancedAllocation>();
    CHECK(block.at<EnhancedAllocationEntry>(1).offset() == first + 12);
    CHECK(!block.has<EnhancedAllocationMaxOffsetUpper>(0));
    CHECK(!block.has<EnhancedAllocationBaseUpper>(1));
    CHECK(block.at<EnhancedAllocationMaxOffsetUpper>(1).offset() == first + 24);
  }
}

TEST_CASE("an Enhanced Allocation entry that leaves the standard space is not there") {
  Bench bench;
  bench.device.add_at<EnhancedAllocation>(0xec, EnhancedAllocationEntries::count(63));
  bench.poke(0xf0, 2);
  bench.poke(0xfc, 2);
  CHECK(bench.function.require<EnhancedAllocation>().count<EnhancedAllocationEntry>() == 1);
}

TEST_CASE("IDE's selective streams follow its link streams and one another's address ranges") {
  Bench bench;
  const Offset base = bench.device.add<Ide>(
      IdeCapability::link_streams(true), IdeCapability::last_link_stream(1),
      IdeCapability::selective_streams(true), IdeCapability::last_selective_stream(1));
  bench.poke(base + 0x1c, 2);
  bench.poke(base + 0x48, 1);
  const auto ide = bench.function.require<Ide>();
  CHECK(ide.at<IdeLinkStatus>(1).offset() == base + 0x18);
  CHECK(ide.at<IdeSelectiveControl>(1).offset() == base + 0x4c);
  CHECK(ide.count<IdeAddress>() == 3);
  CHECK(ide.at<IdeAddress>(1).offset() == base + 0x3c);
  CHECK(ide.at<IdeAddressBaseUpper>(2).offset() == base + 0x64);
}

TEST_CASE("arbitration tables lie where each channel points, at the size of its longest scheme") {
  using Resource = VirtualChannelResourceCapability;
  Bench bench;
  const Offset base = bench.device.add<VirtualChannel>(
      VirtualChannelCapability1::extended_channels(1),
      VirtualChannelCapability1::table_entry_size(ArbitrationEntrySize{1}),
      VirtualChannelCapability2::schemes(0b0110), VirtualChannelCapability2::table_offset(3));
  bench.device.set_element(0, Resource::schemes(0b0011), Resource::table_offset(6));
  bench.device.set_element(1, Resource::schemes(0b1000), Resource::table_offset(8));
  const auto channels = bench.function.require<VirtualChannel>();
  CHECK(channels.count<VirtualChannelTable>() == 8);
  CHECK(channels.at<VirtualChannelTable>(7).offset() == base + 0x4c);
  CHECK(channels.count<VirtualChannelResourceTable>() == 2 + 8);
  CHECK(channels.at<VirtualChannelResourceTable>(1).offset() == base + 0x64);
  CHECK(channels.at<VirtualChannelResourceTable>(2).offset() == base + 0x80);
}

TEST_CASE("a register that came with a later version is absent before it") {
  Bench bench;
  const Offset base = bench.device.add<EventCollector>();
  CHECK(!bench.function.require<EventCollector>().has<EventCollectorBusNumbers>());
  bench.device.set_in(base, 0, ExtendedLink::version(2));
  CHECK(bench.function.require<EventCollector>().has<EventCollectorBusNumbers>());
}

TEST_CASE("repeats are told apart by instance, and DVSECs by vendor and ID") {
  Bench bench;
  const auto add = [&](std::uint32_t vendor, std::uint32_t id, unsigned bytes) {
    return bench.device.add<Dvsec>(DvsecHeader1::vendor(vendor), DvsecHeader1::bytes(bytes),
                                   DvsecHeader2::id(id));
  };
  const Offset foreign = add(0x8086, 5, 0x10);
  const Offset cut_short = add(cxl_vendor, 5, 0x0c);
  const Offset flush = add(cxl_vendor, 5, 0x10);
  CHECK(bench.function.find<Dvsec>(1).value().base() == cut_short);
  CHECK(!bench.function.find<Dvsec>(3));
  CHECK(bench.function.require<CxlDeviceFlush>().base() == flush);
  CHECK(!bench.function.find<CxlDevice>());
  CHECK(bench.decoded_as(foreign) == "dvsec");
  CHECK(bench.decoded_as(cut_short) == "dvsec");
  CHECK(bench.decoded_as(flush) == "cxl_device_flush");
}

TEST_CASE("a vendor-specific capability is virtio's only on a virtio device") {
  for (const bool virtio : {false, true}) {
    Bench bench(PortType::endpoint, {virtio ? std::uint16_t{0x1af4} : vendors::nvidia, 0x1041, 0});
    const Offset base = bench.device.add<VendorSpecific>(VendorSpecificLength::bytes(16));
    CHECK(bench.decoded_as(base) == (virtio ? "virtio" : "vendor_specific"));
  }
}

TEST_CASE("a VSEC is told by its function's vendor and its own ID") {
  Bench bench;
  bench.device.add<Vsec>(VsecHeader::id(7));
  const auto vsec = bench.function.require<Vsec>();
  CHECK(is_vsec(vsec, 0x1234, 7));
  CHECK(!is_vsec(vsec, 0x1234, 8));
  CHECK(!is_vsec(vsec, vendors::intel, 7));
}

TEST_CASE("naming a new VPD address after a read starts another read, and never a write") {
  Bench bench;
  bench.device.add<Vpd>(VpdAddress::flag(true));
  bench.function.require<Vpd>().modify(VpdAddress::address(4));
  CHECK(bench.machine.trace().back().value == 4);
}

TEST_CASE("values that span fields come with their units") {
  CHECK(nanoseconds_of(3, LatencyScale{4}) == 3145728);
  CHECK(nanoseconds_of(1023, LatencyScale{5}) == 34326183936);
  CHECK(!nanoseconds_of(1, LatencyScale{6}));
  CHECK(microseconds_of(5, PowerOnScale::us_2) == 10);
  CHECK(microseconds_of(31, PowerOnScale::us_100) == 3100);
  CHECK(!microseconds_of(1, PowerOnScale{3}));
  CHECK(milliwatts_of(65, PowerScale{1}) == 6500);
  CHECK(milliwatts_of(0xf2, PowerScale{0}) == 300000);
  CHECK(milliwatts_of(0xf2, PowerScale{3}) == 242);
  CHECK(!milliwatts_of(0xff, PowerScale{0}));
  CHECK(bytes_in(BarSize{17}) == std::uint64_t{128} << 30);
  CHECK(to_string(BarSize{17}) == "128 GiB");
  CHECK(to_string(BarSize{44}).empty());
  CHECK(vector_count({0x87ff}) == 2048);

  Bench bench;
  bench.device.add<DeviceSerialNumber>(DeviceSerialNumberLower::value(2),
                                       DeviceSerialNumberUpper::value(1));
  CHECK(serial_number(bench.function.require<DeviceSerialNumber>()) == 0x1'0000'0002);
}
