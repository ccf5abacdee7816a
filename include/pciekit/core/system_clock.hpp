// Real time.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <future>
#include <thread>
#include <vector>

#include <pciekit/core/clock.hpp>

namespace pciekit {

class SystemClock final : public Clock {
 public:
  [[nodiscard]] Duration now() const override {
    return std::chrono::steady_clock::now().time_since_epoch();
  }

  void sleep_for(Duration duration) override { std::this_thread::sleep_for(duration); }

  /// A thread a task, because the tasks spend their time asleep.
  void concurrently(std::size_t count, const std::function<void(std::size_t)>& task) override {
    std::vector<std::future<void>> running;  // Destroying one waits for it.
    running.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      running.push_back(std::async(std::launch::async, std::cref(task), i));
    }
    for (auto& result : running) result.get();
  }
};

}  // namespace pciekit
