// Real devices leave most fields at zero, where a wrong bit goes unseen. Random bytes do not.
#include <deque>
#include <random>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "support/lspci_comparison.hpp"
#include "support/random_config.hpp"
#include "support/temporary_folder.hpp"

using namespace pciekit;

TEST_CASE("the declarations read random bytes as lspci does") {
  std::vector<std::uint16_t> standard;
  std::vector<std::uint16_t> extended;
  for (const CapabilityInfo& info : standard_catalog().entries()) {
    (info.id.extended ? extended : standard).push_back(info.id.number);
  }

  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::deque<test::RandomConfig> configs;
  std::string dump;
  for (std::uint32_t i = 0; i < 12 * extended.size(); ++i) {
    auto& config =
        configs.emplace_back(random, Address{i, 0, 0, 0}, 0x300, standard[i % standard.size()],
                             extended[i % extended.size()]);
    dump += test::dump_of(config.memory);
  }
  const test::TemporaryFolder folder;
  folder.write("dump", dump);
  const std::string output = test::run_lspci(folder / "dump");

  test::LspciComparison comparison;
  for (auto& config : configs) comparison.compare(config.memory, output);
  for (const std::string& disagreement : comparison.disagreements) FAIL_CHECK(disagreement);
  MESSAGE(comparison.fields.size(), " distinct fields compared, ", comparison.fields_that_varied(),
          " at several values");
  CHECK(comparison.fields_that_varied() >= 500);
}
