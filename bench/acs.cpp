// The main job through the library, on the simulator, at the usual size and far beyond it.
#include <cstdint>

#include <benchmark/benchmark.h>

#include <pciekit/fabric/survey.hpp>
#include <pciekit/ops/acs.hpp>
#include <pciekit/report/route_matrix.hpp>
#include <pciekit/sim/presets.hpp>

namespace {

using namespace pciekit;

void hgx_built_fixed_and_verified(benchmark::State& state) {
  for ([[maybe_unused]] auto round : state) {
    auto machine = sim::presets::hgx_h100();
    Journal journal;
    apply(machine, journal, plan_acs(survey(machine)));
    const Fabric fixed = survey(machine);
    for (const Route& found : routes(fixed, gpu_peers(fixed))) {
      if (found.verdict != Verdict::direct) state.SkipWithError("a route is not direct");
    }
  }
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(hgx_built_fixed_and_verified)->Unit(benchmark::kMicrosecond);

/// In each of `domains`, a GPU and a NIC with `vfs` VFs, each at the end of `depth` switches.
sim::Machine chained_fabric(std::int64_t domains, std::int64_t depth, std::int64_t vfs) {
  sim::Machine machine;
  for (std::uint32_t domain = 0; domain < domains; ++domain) {
    std::uint8_t bus = 0;
    sim::Device& root = machine.add(Address{domain, bus}, sim::parts::root_port);
    sim::Device& top = machine.add(root, Address{domain, ++bus}, sim::parts::upstream_port);
    const std::uint8_t inner = ++bus;
    sim::Device* port = nullptr;
    for (const std::uint8_t side : {std::uint8_t{0}, std::uint8_t{1}}) {
      port = &machine.add(top, Address{domain, inner, side}, sim::parts::downstream_port);
      for (std::int64_t level = 1; level < depth; ++level) {
        sim::Device& next = machine.add(*port, Address{domain, ++bus}, sim::parts::upstream_port);
        port = &machine.add(next, Address{domain, ++bus}, sim::parts::downstream_port);
      }
      machine.add(*port, Address{domain, ++bus}, side == 0 ? sim::parts::gpu : sim::parts::nic);
    }
    for (std::int64_t vf = 1; vf <= vfs; ++vf) {
      const auto id = static_cast<std::uint16_t>((bus << 8) + vf);
      machine.add(*port, Address::from_routing_id(domain, id), sim::parts::nic)
          .give_attribute(attribute::physical_function, to_string(Address{domain, bus}));
    }
  }
  sim::boot(machine, sim::Iommu::passthrough);
  return machine;
}

void surveyed_and_planned(benchmark::State& state) {
  auto machine = chained_fabric(state.range(0), state.range(1), state.range(2));
  for ([[maybe_unused]] auto round : state) {
    machine.clear_trace();
    benchmark::DoNotOptimize(plan_acs(survey(machine)));
  }
  state.SetItemsProcessed(state.iterations() * std::ssize(machine.devices()));
}
BENCHMARK(surveyed_and_planned)
    ->ArgNames({"gpus", "depth", "vfs"})
    ->Args({25, 1, 0})
    ->Args({256, 1, 0})
    ->Args({8, 6, 0})
    ->Args({8, 60, 0})
    ->Args({1, 1, 410})
    ->Args({1, 1, 4096})
    ->Unit(benchmark::kMicrosecond);

void route_matrix_printed(benchmark::State& state) {
  auto machine = chained_fabric(state.range(0), 1, 0);
  const Fabric fabric = survey(machine);
  const report::RouteMatrix matrix(fabric);
  for ([[maybe_unused]] auto round : state) {
    report::Output out;
    matrix.write(out, Profile::bare_metal, routes(fabric, matrix.selection()));
    benchmark::DoNotOptimize(out.text().size());
  }
  state.SetItemsProcessed(state.iterations() * 2 * std::ssize(matrix.selection().pairs));
}
BENCHMARK(route_matrix_printed)->ArgName("gpus")->Arg(25)->Arg(256)->Unit(benchmark::kMillisecond);

}  // namespace
