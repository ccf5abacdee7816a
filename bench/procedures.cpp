// Decoding, comparing, resetting and unlocking through the library, on the simulator. Its time is
// virtual, so these are pciekit's own costs, with none of the waits that hardware needs.
#include <cstddef>
#include <vector>

#include <benchmark/benchmark.h>

#include <pciekit/backend/dump.hpp>
#include <pciekit/backend/snapshot.hpp>
#include <pciekit/nvidia/unlock.hpp>
#include <pciekit/pci/standard_catalog.hpp>
#include <pciekit/report/diff.hpp>
#include <pciekit/sim/nvidia/presets.hpp>
#include <pciekit/sim/presets.hpp>

namespace {

using namespace pciekit;

void on_each_function(benchmark::State& state, std::size_t (*job)(Function)) {
  auto server = sim::presets::hgx_h100();
  auto dump = DumpMachine::from_text(snapshot_of(server));
  const std::vector<Function> functions = dump.functions();
  for ([[maybe_unused]] auto round : state) {
    for (const Function function : functions) benchmark::DoNotOptimize(job(function));
  }
  state.SetItemsProcessed(state.iterations() * std::ssize(functions));
}

std::size_t decoded(Function function) {
  return decode(function.config(), standard_catalog()).capabilities.size();
}
std::size_t compared(Function function) {
  return report::differences(function, function, standard_catalog()).size();
}
BENCHMARK_CAPTURE(on_each_function, decoded, decoded)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(on_each_function, compared, compared)->Unit(benchmark::kMicrosecond);

void function_reset(benchmark::State& state) {
  auto machine = sim::presets::hgx_h100();
  for ([[maybe_unused]] auto round : state) {
    machine.clear_trace();
    reset_function(machine, "19:00.0", machine.clock(), standard_catalog(),
                   {.method = ResetMethod::raw, .unbind = true});
  }
  state.counters["accesses"] = static_cast<double>(machine.trace().size());
}
BENCHMARK(function_reset)->Unit(benchmark::kMicrosecond);

void cards_built_and_unlocked(benchmark::State& state) {
  const std::vector cards(static_cast<std::size_t>(state.range(0)), sim::cards::rtx3090_open);
  for ([[maybe_unused]] auto round : state) {
    auto machine = sim::presets::with_cards(cards);
    for (const auto& result : nvidia::unlock_all(machine, nvidia::gpus_of(machine), machine.clock(),
                                                 standard_catalog())) {
      if (!result.succeeded()) state.SkipWithError(result.reason.c_str());
    }
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(cards_built_and_unlocked)->Arg(1)->Arg(10)->Unit(benchmark::kMicrosecond);

}  // namespace
