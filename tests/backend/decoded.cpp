// data/decoded.txt is made up, in the words of several releases of lspci.
#include <string>

#include <doctest/doctest.h>

#include <pciekit/backend/dump.hpp>

#include "support/pasted_text.hpp"

using namespace pciekit;

namespace {

std::string decoded_text() { return posix::read_file("tests/backend/data/decoded.txt").value(); }

/// The port's ACS control, or -1 if it has none, or nothing if the text cannot tell.
std::optional<int> acs_control_in(const std::string& text) {
  auto machine = DumpMachine::from_text(text);
  try {
    const auto acs = machine.at("17:01.0").find<Acs>();
    return acs ? acs->read<AcsControl>().raw : -1;
  } catch (const Unreadable&) {
    return std::nullopt;
  }
}

}  // namespace

TEST_CASE("decoded text gives a port's buses, link, payload and ACS") {
  auto machine = DumpMachine::from_text(decoded_text());
  const Function port = machine.at("17:01.0");
  CHECK(port.bridge()->read<BusNumbers>().raw == 0x1a1917);
  const auto express = port.require<Express>();
  CHECK(express.get(ExpressCapabilities::port_type) == PortType::downstream_port);
  CHECK(express.read<DeviceControl>().raw == 0x2835);
  CHECK(express.get(LinkCapabilities::max_speed) == LinkSpeed::gt_16);
  CHECK(express.read<LinkStatus>().raw == 0x2081);
  CHECK(port.require<Acs>().read<AcsControl>().raw == 0x1d);
  CHECK_FALSE(port.find<Ats>());
  CHECK(port.iommu_group() == 7);
  CHECK(port.numa_node() == 1);
  CHECK(port.driver() == "");
}

TEST_CASE("decoded text gives an endpoint's BARs, atomics, ATS and VFs") {
  auto machine = DumpMachine::from_text(decoded_text());
  const Function gpu = machine.at("19:00.0");
  const auto bars = bars_of(gpu);
  REQUIRE(bars.size() == 1);
  CHECK(bars[0].address == 0x40'0000'0000);
  CHECK(bars[0].size == std::uint64_t{64} << 30);
  CHECK(gpu.require<ResizableBar>().read<ResizableBarCapability>(0).raw == 0x38'0000);
  CHECK(gpu.require<Express>().get(DeviceCapabilities2::atomic_completer_64));
  CHECK(gpu.require<Ats>().get(AtsControl::enable));
  CHECK(gpu.driver() == "nvidia");
  CHECK_FALSE(gpu.header().get(HeaderType::multi_function));
  const Function vf = machine.at("19:00.4");
  CHECK(vf.attribute(attribute::physical_function) == "0000:19:00.0");
  CHECK(vf.identity() == Identity{0x10de, 0x2331, 0x030200});
  CHECK(vf.header().get(Identification::vendor) == 0xffff);
  CHECK_FALSE(vf.find<Acs>());
  CHECK_FALSE(machine.at("1b:00.0").responding());
}

TEST_CASE("what decoded text leaves out is unknown, and roles are found without IDs") {
  auto machine = DumpMachine::from_text(decoded_text());
  const Function port = machine.at("17:01.0");
  CHECK(port.config().known_bits(0x176, Width::word) == 0x7f);
  CHECK_FALSE(port.config().try_load(0x104, Width::dword));
  CHECK_THROWS_AS((void)port.require<Express>().get(DeviceCapabilities2::atomic_routing),
                  Unreadable);
  CHECK(role_of(machine.at("19:00.0").identity()) == Role::gpu);
  CHECK(machine.at("19:00.0").config().known_bits(0, Width::dword) == 0xffff);
  const Function disk = machine.at("1a:00.0");
  CHECK(role_of(disk.identity()) == Role::nvme);
  CHECK(disk.config().known_bits(0, Width::dword) == 0);
  CHECK(disk.attribute(attribute::description) == "Unheard Of Ltd Example Disk");
  CHECK(disk.iommu_group() == 9);
  CHECK_THROWS_AS((void)disk.find<Express>(), Unreadable);
}

TEST_CASE("decoded text cut anywhere never shows ACS as absent or changed") {
  const std::string text = decoded_text();
  for (std::size_t size = text.find("NUMA"); size < text.find("19:00.0"); size += 3) {
    INFO(size);
    CHECK(acs_control_in(text.substr(0, size)).value_or(0x1d) == 0x1d);
    CHECK(acs_control_in("```\n" + text.substr(0, size) + "x\n```\n").value_or(0x1d) == 0x1d);
  }
}

TEST_CASE("decoded text with lines left out or clipped never shows ACS as absent or changed") {
  const std::string text = decoded_text();
  const std::string before = text.substr(0, text.find("\tCapabilities: [170"));
  const std::string next = text.substr(text.find("\n19:00.0"));
  CHECK(acs_control_in(before + next) == -1);
  CHECK_FALSE(acs_control_in(before + "[...]\n" + next));
  CHECK_FALSE(acs_control_in(before + "--" + next));
  CHECK_FALSE(acs_control_in(
      test::replaced(text, "Capabilities: [170", "Capapcilib: failed\nbilities: [170")));
  CHECK_THROWS_WITH(acs_control_in(test::replaced(text, "19:00.0 3D", "3D")),
                    doctest::Contains("no title"));
  CHECK_FALSE(acs_control_in(test::replaced(text, "TransBlk- ReqRedir+", "TransBlk- Req")));
  CHECK_FALSE(acs_control_in(test::replaced(text, "#19", "Capability From The Future")));
  CHECK_FALSE(
      acs_control_in(test::replaced(text, "Broadcom / LSI", "Intel Corporation 200 Series PCH")));
}

TEST_CASE("decoded text as people send it gives the clean result") {
  const std::string clean = test::contents_of(decoded_text());
  for (const auto& [how, text] : test::pasted_forms(decoded_text())) {
    INFO(how);
    CHECK(test::contents_of(text) == clean);
  }
  CHECK(test::contents_of(test::replaced(decoded_text(), " EgressCtrl", "\nEgressCtrl")) == clean);
  CHECK(test::contents_of(decoded_text() + decoded_text()) == clean);
  CHECK(test::contents_of(clean) == clean);
}

TEST_CASE("a function decoded twice with different values is refused, by line") {
  const std::string changed =
      test::replaced(decoded_text(), "TransBlk- ReqRedir+", "TransBlk- ReqRedir-");
  CHECK_THROWS_WITH_AS(DumpMachine::from_text(decoded_text() + changed, "a"),
                       doctest::Contains("a:54: 0000:17:01.0 was described before"), InputError);
}

TEST_CASE("beside hex, decoded text gives only what the OS knew") {
  const std::string text = decoded_text();
  auto machine = DumpMachine::from_text(text.substr(0, text.find("\n19:00.0")) +
                                        "00: ff ff ff ff 06 00 10 00 00 00 04 06 00 00 01 00\n");
  const Function port = machine.at("17:01.0");
  CHECK(port.iommu_group() == 7);
  CHECK(port.attribute(attribute::vendor) == "0x1000");
  CHECK_FALSE(port.config().try_load(0x176, Width::word));
}
