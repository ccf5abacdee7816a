// The checks for a machine with a GPU, which `./dev gpu` runs. Elsewhere they are skipped,
// or given the fake driver as their libcuda.so.1.
#include <cstddef>
#include <string>

#include <doctest/doctest.h>

#include <pciekit/cuda/decompress.hpp>
#include <pciekit/cuda/peer.hpp>

#include "cuda/samples.hpp"

namespace pciekit::cuda::real_driver_tests {
using namespace test::streams;

TEST_SUITE("real driver" * doctest::skip()) {
  TEST_CASE("the driver offers every call that is no newer than itself") {
    const auto driver = Driver::load();
    int version = 0;
    driver->get_version(&version);
    driver->for_each_call([&](const auto& call) {
      INFO(std::string(call.name));
      CHECK(bool(call.function) == (call.version <= version));
    });
  }

  TEST_CASE("every format round-trips through every kind of buffer") {
    const Gpu gpu(probe());
    const auto& samples = mixed_samples();
    for (const auto kind : memory_kinds) {
      for (std::size_t i = 0; i < samples.size(); ++i) {
        INFO(to_string(kind), ", sample ", i);
        const auto chunk = samples[i].chunk();
        const auto result =
            decompress(gpu, {&chunk, 1}, Trust::untrusted, {Fallback::cpu, {kind, kind}});
        CHECK((text_of(result.read(0)) == samples[i].text));
        if (i == 0) MESSAGE("ran on the ", to_string(result.path), ": ", result.reason);
      }
    }
  }

  // Past `explain`'s first question, so that it says something on a GPU without an engine too.
  TEST_CASE("the driver's attributes tell fit memory from unfit") {
    const Gpu gpu(probe());
    REQUIRE(gpu.info().driver_knows_engine());
    const auto scope = gpu.enter();
    for (const auto kind : memory_kinds) {
      const Buffer buffer(gpu, kind, 4096);
      const auto why = detail::explain_at(gpu, buffer.address(), buffer.size());
      CHECK_MESSAGE(bool(why), to_string(kind), ": ", why.text);
    }
    CHECK(detail::explain_at(gpu, device_address(&gpu), 1).obstacle == Obstacle::pageable);
    void* pinned = nullptr;
    gpu.driver().mem_host_alloc(&pinned, 4096, 0);
    CHECK(detail::explain_at(gpu, device_address(pinned), 1).obstacle == Obstacle::pinned);
    gpu.driver().mem_free_host(pinned);
  }

  TEST_CASE("copies to the host and to each peer arrive, and are timed") {
    const auto found = probe();
    const Gpu gpu(found);
    for (const auto direction : {Direction::to_host, Direction::from_host}) {
      CHECK(measure_host_copy(gpu, direction, {1 << 20}).timing);
    }
    for (const auto& peer : found.gpus) {
      if (peer.ordinal != gpu.info().ordinal)
        CHECK(measure_peer_copy(gpu, Gpu(found, peer), {1 << 20}).timing);
    }
  }
}

}  // namespace pciekit::cuda::real_driver_tests
