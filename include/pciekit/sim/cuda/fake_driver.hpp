// A CUDA driver for tests. It needs the codecs: link `pciekit::codecs`.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pciekit/core/error.hpp>
#include <pciekit/core/text.hpp>
#include <pciekit/cuda/driver.hpp>
#include <pciekit/cuda/probe.hpp>
#include <pciekit/sim/cuda/device_calls.hpp>
#include <pciekit/sim/cuda/memory_calls.hpp>
#include <pciekit/sim/cuda/model.hpp>
#include <pciekit/sim/cuda/state.hpp>
#include <pciekit/sim/cuda/stream_calls.hpp>

namespace pciekit::sim {

/// Enforces the rules that cuda.h documents, really decompresses, fails on request and counts
/// leaks. It keeps no time. Its table may outlive it.
class FakeDriver {
 public:
  explicit FakeDriver(CudaModel model = CudaModel::b200()) {
    using namespace fake_cuda;
    State& state = shared_->state;
    cuda::Driver& table = shared_->table;
    state.model = std::move(model);
    table.simulated = true;
    for (const auto part : {define_devices, define_contexts, define_streams, define_plain_memory,
                            define_mappings, define_pools, define_pointers, define_work}) {
      part(table, state);
    }
    table.for_each_call([&](auto& call) {
      if (call.version > state.model.driver_version) {
        call.function = nullptr;
        return;
      }
      call.function = [shared = shared_.get(), name = call.name, body = std::move(call.function)](
                          auto... args) { return shared->invoke(name, [&] { body(args...); }); };
    });
    table.get_error_name.function = [](CUresult result, const char** name) {
      *name = error_name(result);
      return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    };
  }

  /// The table, whose entries a test may wrap or replace.
  [[nodiscard]] std::shared_ptr<cuda::Driver> table() const { return {shared_, &shared_->table}; }

  [[nodiscard]] cuda::Probe probe() const { return cuda::probe(table()); }

  /// Fails the next call of the function with this base name, such as "cuMemMap".
  void fail(std::string_view name, CUresult result = CUDA_ERROR_UNKNOWN) {
    bool known = false;
    shared_->table.for_each_call([&](const auto& call) { known |= name == call.name; });
    if (!known) throw InputError(cited(name) + " is not in the driver's table");
    const std::scoped_lock lock(shared_->mutex);
    shared_->failing_names.insert_or_assign(std::string(name), result);
  }

  /// Fails the call that will stand at `index` in `calls()`.
  void fail_call(std::size_t index, CUresult result = CUDA_ERROR_UNKNOWN) {
    const std::scoped_lock lock(shared_->mutex);
    shared_->failing_indices[index] = result;
  }

  /// The name of every call so far.
  [[nodiscard]] std::vector<std::string_view> calls() const {
    const std::scoped_lock lock(shared_->mutex);
    return shared_->calls;
  }

  /// The rule that the latest rejected call broke, which a real driver would not tell.
  [[nodiscard]] std::string last_rejection() const {
    const std::scoped_lock lock(shared_->mutex);
    return shared_->last_rejection;
  }

  /// A word for each thing that was acquired and not yet given back.
  [[nodiscard]] std::vector<std::string> leaks() const {
    const std::scoped_lock lock(shared_->mutex);
    const auto& state = shared_->state;
    std::vector<std::string> found(state.allocations.size(), "allocation");
    const auto add = [&](auto count, const char* what) {
      found.insert(found.end(), static_cast<std::size_t>(count), what);
    };
    constexpr std::array kinds{"stream", "event", "pool", "memory handle"};
    for (const auto& [handle, object] : state.objects)
      add(object.references, kinds.at(object.kind));
    for (const auto& [start, range] : state.reservations) add(range.by_caller, "address range");
    for (const auto& [gpu, count] : state.context_references) add(count, "context");
    for (const auto& [thread, stack] : state.context_stacks) add(stack.size(), "pushed context");
    add(state.peers.size(), "peer access");
    return found;
  }

 private:
  struct Shared {
    cuda::Driver table;
    fake_cuda::State state;
    std::mutex mutex;
    std::vector<std::string_view> calls;
    std::map<std::string, CUresult, std::less<>> failing_names;
    std::map<std::size_t, CUresult> failing_indices;
    std::string last_rejection;

    CUresult invoke(std::string_view name, const std::function<void()>& body) {
      const std::scoped_lock lock(mutex);
      const auto failure = due_failure(name);
      calls.push_back(name);
      if (failure && !releases(name)) return *failure;
      try {
        body();
      } catch (const fake_cuda::Rejection& rejection) {
        last_rejection = std::string(name) + ": " + rejection.rule;
        return rejection.result;
      }
      return failure.value_or(CUDA_SUCCESS);
    }

    std::optional<CUresult> due_failure(std::string_view name) {
      if (const auto due = failing_indices.extract(calls.size())) return due.mapped();
      const auto due = failing_names.find(name);
      if (due == failing_names.end()) return std::nullopt;
      return failing_names.extract(due).mapped();
    }

    /// A release that is told to fail reports the error and still releases. A caller could do no
    /// more than make the call, so `leaks` holds only what it never tried to give back.
    static bool releases(std::string_view name) {
      return std::ranges::any_of(
          std::array{"Free", "Release", "Destroy", "Unmap", "PopCurrent", "DisablePeer"},
          [name](const char* verb) { return name.find(verb) != std::string_view::npos; });
    }
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace pciekit::sim
