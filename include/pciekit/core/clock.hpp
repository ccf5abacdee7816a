// Time, as procedures see it. They never sleep by themselves, so their tests never wait.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>

namespace pciekit {

using Duration = std::chrono::nanoseconds;

class Clock {
 public:
  Clock() = default;
  Clock(const Clock&) = delete;
  Clock& operator=(const Clock&) = delete;
  virtual ~Clock() = default;

  /// The time since some fixed moment.
  [[nodiscard]] virtual Duration now() const = 0;
  virtual void sleep_for(Duration duration) = 0;

  /// Runs `task(0)` to `task(count - 1)` side by side, and returns when all have. They must be
  /// independent. If any throws, the others still finish, and the first exception is rethrown.
  virtual void concurrently(std::size_t count, const std::function<void(std::size_t)>& task) = 0;
};

/// Asks `done` at once and after each `interval`. Returns false if `limit` passes first.
template <class Predicate>
[[nodiscard]] bool poll(Clock& clock, Duration limit, Duration interval, Predicate done) {
  const Duration deadline = clock.now() + limit;
  while (!done()) {
    if (clock.now() >= deadline) return false;
    clock.sleep_for(interval);
  }
  return true;
}

}  // namespace pciekit
