// Time that passes only when someone sleeps.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>

#include <pciekit/core/clock.hpp>

namespace pciekit::sim {

class VirtualClock final : public Clock {
 public:
  [[nodiscard]] Duration now() const override { return now_; }
  void sleep_for(Duration duration) override { now_ += duration; }

  /// Runs the tasks in turn, each from the same moment, and ends at the latest moment that any
  /// reached. Independent tasks cannot tell that from threads, and every run is the same.
  void concurrently(std::size_t count, const std::function<void(std::size_t)>& task) override {
    const Duration start = now_;
    Duration latest = now_;
    std::exception_ptr failure;
    for (std::size_t i = 0; i < count; ++i) {
      now_ = start;
      try {
        task(i);
      } catch (...) {
        if (!failure) failure = std::current_exception();
      }
      if (now_ > latest) latest = now_;
    }
    now_ = latest;
    if (failure) std::rethrow_exception(failure);
  }

 private:
  Duration now_{0};
};

}  // namespace pciekit::sim
