#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <pciekit/pci/filter.hpp>
#include <pciekit/pci/selection.hpp>

#include "support/fabrics.hpp"

using namespace pciekit;

namespace {

std::vector<Address> selected(Machine& machine, const std::vector<std::string>& words) {
  std::vector<Address> addresses;
  for (const Function& function : select(machine, words)) addresses.push_back(function.address());
  return addresses;
}

}  // namespace

TEST_CASE("words select functions once each, in order of address") {
  auto machine = test::one_switch();
  CHECK(selected(machine, {"nvme", "GPU0", "00000000:03:00.0"}) ==
        std::vector{test::gpu, test::drive});
  CHECK(selected(machine, {"nic,gpu"}) == std::vector{test::gpu, test::nic});
  CHECK(selected(machine, {"bridge0"}) == std::vector{test::root_port});
  CHECK(selected(machine, {"all"}).size() == 8);
}

TEST_CASE("a word that matches nothing is an error even beside one that does") {
  sim::Machine machine;
  machine.add("01:00.0", sim::parts::gpu);
  for (const char* word : {"nic", "gpu1", "gpu-1", "gpus", "02:00.0", "01:00", "", "gpu,,gpu"}) {
    CAPTURE(word);
    CHECK_THROWS_AS(selected(machine, {"gpu", word}), InputError);
  }
}

TEST_CASE("an address filter matches anything in the parts that it leaves out") {
  const Address address{0x10001, 0x3b, 0x1f, 2};
  for (const char* text : {"", "1f", ".2", "3b:", "3B:1f.2", "*:*.*", "10001::", "10001:3b:1f.2"}) {
    CHECK(AddressFilter(text).matches(address));
  }
  for (const char* text : {"2", ".1", "1f:", "0::", "1:3b:1f.2"}) {
    CHECK_FALSE(AddressFilter(text).matches(address));
  }
  for (const char* text : {"3b", "100:", ".8", "0:0:0:0", "g", "0.0.0"}) {
    CHECK_THROWS_AS(AddressFilter{text}, InputError);
  }
}

TEST_CASE("an identity filter takes wild digits in the class alone") {
  const Identity drive{0x144d, 0xa80a, 0x010802};
  for (const char* text : {":", "144d:", ":A80A", "*:*:0108", "::01xx", "::108", ":::02"}) {
    CHECK(IdentityFilter(text).matches(drive));
  }
  for (const char* text : {"10de:", "::02xx", "::x8", ":::0"}) {
    CHECK_FALSE(IdentityFilter(text).matches(drive));
  }
  for (const char* text : {"144d", "14xx:", "10000:", "::::", ":::100"}) {
    CHECK_THROWS_AS(IdentityFilter{text}, InputError);
  }
}
