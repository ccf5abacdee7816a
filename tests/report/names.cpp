#include <cstdint>
#include <map>
#include <set>
#include <string>

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <pciekit/report/names.hpp>

#include "support/temporary_folder.hpp"

using namespace pciekit;

namespace {

report::Names names_from(const std::string& text) {
  const test::TemporaryFolder folder;
  folder.write("pci.ids", text);
  return report::Names(folder / "pci.ids");
}

}  // namespace

TEST_CASE("names are found at their own level, and are printable when described") {
  auto names = names_from(
      "# Comment\r\n\r\n"
      "1000  Alpha\r\n\t0001  One\r\n\t\t0002 0002  Subsystem\r\n# 0002  Hidden\r\n\t0003  "
      "Three\r\n"
      "c0de  Evil\033[2J\n"
      "ffff  Last\n\t0001  Only\n\n"
      "C 01  Storage\n\t08  NVM\n\t\t02  NVM Express\nC 02  Network");
  CHECK(names.describe({0x1000, 1}) == "Alpha One");
  CHECK(names.describe({0x1000, 2}) == "Alpha Device 0002");
  CHECK(names.describe({0x1000, 3}) == "Alpha Three");
  CHECK(names.describe({0xc0de, 1}) == "Evil\\x1b[2J Device 0001");
  CHECK(names.describe({0xffff, 8}) == "Last Device 0008");
  CHECK(names.describe({0x0001, 8}) == "Device 0001:0008");
  CHECK(names.device_class({0, 0, 0x010802}) == "NVM");
  CHECK(names.device_class({0, 0, 0x010200}) == "Storage");
  CHECK(names.device_class({0, 0, 0x020000}) == "Network");
  CHECK(names.device_class({0, 0, 0x030000}).empty());
}

TEST_CASE("a database that cannot be read is an error") {
  CHECK_THROWS_AS(report::Names("/nonexistent"), InputError);
  CHECK_THROWS_AS(report::Names("/"), InputError);
}

TEST_CASE("bisection finds exactly the devices of any sorted database") {
  CHECK(rc::check([](const std::map<std::uint8_t, std::set<std::uint8_t>>& vendors) {
    std::string text = "#\n";
    for (const auto& [vendor, devices] : vendors) {
      text += hex(vendor, 4) + "  V\n";
      for (const auto device : devices) text += '\t' + hex(device, 4) + "  " + hex(vendor) + '\n';
    }
    auto names = names_from(text);
    for (std::uint8_t id = 0; id < 255; ++id) {
      const auto device = static_cast<std::uint8_t>(id * 7 % 16);
      const bool listed = vendors.contains(id) && vendors.at(id).contains(device);
      RC_ASSERT(names.vendor(id).empty() != vendors.contains(id));
      RC_ASSERT(names.device({id, device}) == (listed ? hex(id) : ""));
    }
  }));
}
