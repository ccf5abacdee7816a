// Times copies between each pair of GPUs, and to the host. Run it before and after an ACS change.
//
//   peer_copy           on two simulated GPUs, which checks the bytes and times nothing
//   peer_copy --live    on this machine's GPUs
#include <cstdio>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include <pciekit/cuda/peer.hpp>
#include <pciekit/sim/cuda/fake_driver.hpp>

using namespace pciekit;

namespace {

bool show(const cuda::Gpu& from, const std::string& to, const cuda::CopyResult& copy) {
  std::printf("%s -> %s: %s", to_string(from.info().address).c_str(), to.c_str(),
              copy.first_bad_byte ? "WRONG BYTES" : "intact");
  if (copy.timing) {
    std::printf(", %.1f GB/s, %.1f us", copy.timing->bytes_per_second / 1e9,
                copy.timing->latency_seconds * 1e6);
  }
  for (const std::string& caveat : copy.caveats()) std::printf("; %s", caveat.c_str());
  std::puts("");
  return !copy.first_bad_byte;
}

}  // namespace

int main(int argc, char** argv) try {
  const bool live = argc == 2 && std::string_view(argv[1]) == "--live";
  const auto probe = live ? cuda::probe() : sim::FakeDriver(sim::CudaModel::b200(2)).probe();
  if (probe.gpus.empty()) throw Error(probe.reason);
  const auto options = live ? cuda::CopyOptions{} : cuda::CopyOptions{.size = 4096};

  std::vector<cuda::Gpu> gpus;
  gpus.reserve(probe.gpus.size());
  for (const cuda::GpuInfo& info : probe.gpus) gpus.emplace_back(probe, info);

  bool intact = true;
  for (const cuda::Gpu& from : gpus) {
    intact &= show(from, "host", measure_host_copy(from, cuda::Direction::to_host, options));
    for (const cuda::Gpu& to : gpus) {
      if (&to == &from) continue;
      intact &= show(from, to_string(to.info().address), measure_peer_copy(from, to, options));
    }
  }
  return intact ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
