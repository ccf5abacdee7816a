#include <algorithm>
#include <cstddef>
#include <string>

#include <doctest/doctest.h>

#include <pciekit/cuda/peer.hpp>
#include <pciekit/sim/cuda/fake_driver.hpp>

#include "cuda/samples.hpp"

namespace pciekit::cuda::peer_tests {
using sim::CudaModel;
using sim::FakeDriver;
using test::streams::mentions;

constexpr CopyOptions small{.size = 1001, .repeats = 4};

CopyResult across(const FakeDriver& fake) {
  const auto found = fake.probe();
  return measure_peer_copy(Gpu(found), Gpu(found, address_of("2b:00.0")), small);
}

/// Makes the fake pass for hardware on which everything takes 2 ms.
void give_clock(const FakeDriver& fake) {
  fake.table()->simulated = false;
  fake.table()->event_elapsed_time.function = [](float* milliseconds, CUevent, CUevent) {
    *milliseconds = 2;
    return CUDA_SUCCESS;
  };
}

TEST_CASE("a fake driver's copies are checked, and never timed") {
  const FakeDriver fake(CudaModel::b200(2));
  give_clock(fake);
  fake.table()->simulated = true;
  const Gpu gpu(fake.probe());
  for (const auto& result : {across(fake), measure_host_copy(gpu, Direction::to_host, small),
                             measure_host_copy(gpu, Direction::from_host, small)}) {
    CHECK(!result.first_bad_byte);
    CHECK(!result.timing);
    REQUIRE(result.caveats().size() == 1);
    CHECK(mentions(result.caveats()[0], "simulated"));
  }
  CHECK_THROWS_AS(measure_peer_copy(gpu, gpu, small), InputError);
  CHECK_THROWS_AS(measure_host_copy(gpu, Direction::to_host, {.size = 0}), InputError);
}

TEST_CASE("bandwidth and latency follow from the events, and beating the link points to NVLink") {
  const FakeDriver fake(CudaModel::b200(2));
  give_clock(fake);
  const auto result = across(fake);
  REQUIRE(result.timing);
  CHECK(result.timing->bytes_per_second == doctest::Approx(1001 * 4 / 2e-3));
  CHECK(result.timing->latency_seconds * 1e6 == doctest::Approx(2000.0 / 256));
  CHECK(result.caveats(3e6).empty());
  CHECK(mentions(result.caveats(1e6).at(0), "probably used NVLink"));
}

TEST_CASE("a copy says when it was staged, or may have used NVLink") {
  auto model = CudaModel::h100(2);
  model.nvlink = true;
  CHECK(mentions(across(FakeDriver(model)).caveats().back(), "may have used NVLink"));
  model.peer_access = false;
  CHECK(mentions(across(FakeDriver(model)).caveats().back(), "staged through the host"));
}

TEST_CASE("bytes that do not arrive are a failure with no timing") {
  const FakeDriver fake(CudaModel::b200(2));
  give_clock(fake);
  auto& copy = fake.table()->memcpy_peer_async.function;
  copy = [copy](auto to, auto to_context, auto from, auto from_context, std::size_t size,
                auto stream) { return copy(to, to_context, from, from_context, size - 1, stream); };
  const auto result = across(fake);
  CHECK(result.first_bad_byte == 1000);
  CHECK(!result.timing);
}

TEST_CASE("peer access is left as it was found") {
  const FakeDriver fake(CudaModel::b200(2));
  const auto found = fake.probe();
  const Gpu first(found, found.gpus[0]);
  const Gpu second(found, found.gpus[1]);
  const auto scope = first.enter();
  first.driver().enable_peer_access(second.context(), 0);
  CHECK(!measure_peer_copy(first, second, small).staged);
  CHECK(std::ranges::count(fake.leaks(), "peer access") == 1);
  CHECK(first.driver().disable_peer_access.attempt(second.context()) == CUDA_SUCCESS);
}

TEST_CASE("failing every call of a measurement in turn leaks nothing") {
  const auto measure = [](const FakeDriver& fake) {
    CHECK(!across(fake).first_bad_byte);
    CHECK(!measure_host_copy(Gpu(fake.probe()), Direction::to_host, small).first_bad_byte);
  };
  const FakeDriver clean(CudaModel::b200(2));
  measure(clean);
  const auto calls = clean.calls();
  for (std::size_t call = 0; call < calls.size(); ++call) {
    if (call >= 2 && calls[call] == calls[call - 2] && calls[call] == calls[call - 1]) continue;
    CAPTURE(call);
    FakeDriver fake(CudaModel::b200(2));
    fake.fail_call(call);
    try {
      measure(fake);
    } catch (const Error& error) {
      CHECK(mentions(error.what(), "CUDA_ERROR_UNKNOWN"));
    }
    CHECK(fake.leaks().empty());
  }
}

}  // namespace pciekit::cuda::peer_tests
