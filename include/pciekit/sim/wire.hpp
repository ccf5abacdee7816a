// What all the devices of a simulated machine share: the clock, the trace and machine-wide faults.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <pciekit/core/address.hpp>
#include <pciekit/core/space.hpp>
#include <pciekit/sim/clock.hpp>

namespace pciekit::sim {

/// One access by the code under test.
struct Transaction {
  Address address;
  std::optional<unsigned> bar;  ///< Nothing for config space.
  bool write = false;
  Offset offset = 0;
  Width width = Width::dword;
  std::uint32_t value = 0;
  Duration time{0};
};

/// Sees an access before the registers do. If it returns true the access ends there: a write is
/// dropped, and a read gives `value`, which starts as all ones. It may also throw.
using Interceptor = std::function<bool(Transaction&)>;

struct Wire {
  VirtualClock clock;
  std::vector<Transaction> trace;
  std::vector<Interceptor> interceptors;
};

}  // namespace pciekit::sim
