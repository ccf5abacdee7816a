#include <atomic>
#include <cstddef>
#include <latch>
#include <stdexcept>

#include <doctest/doctest.h>

#include <pciekit/core/system_clock.hpp>

TEST_CASE("real tasks run side by side, and all finish even if one throws") {
  pciekit::SystemClock clock;
  std::latch everyone(3);  // Tasks that ran in turn would never get past it.
  std::atomic<int> finished = 0;
  const auto task = [&](std::size_t i) {
    everyone.arrive_and_wait();
    if (i == 0) throw std::runtime_error("first");
    ++finished;
  };
  CHECK_THROWS_WITH(clock.concurrently(3, task), "first");
  CHECK(finished == 2);
}
