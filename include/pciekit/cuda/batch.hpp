// Runs a plan on the Decompression Engine.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <pciekit/cuda/buffer.hpp>
#include <pciekit/cuda/chunk.hpp>
#include <pciekit/cuda/driver.hpp>
#include <pciekit/cuda/explain.hpp>
#include <pciekit/cuda/gpu.hpp>
#include <pciekit/cuda/plan.hpp>

namespace pciekit::cuda {

/// The memory that a batch allocates. The counters are of the input's kind.
struct Placement {
  Memory input = Memory::mapped_host;
  Memory output = Memory::device;
};

/// The caller's own memory, of at least the plan's three sizes.
struct Regions {
  Region input;
  Region output;
  Region counters;
};

namespace detail {

/// A plan in the driver's terms.
struct Operations {
  /// Whether one call may mix algorithms is undocumented, so each has its own.
  struct Group {
    std::vector<CUmemDecompressParams> parameters;
    std::vector<std::size_t> chunks;
  };
  struct Copy {
    CUdeviceptr to;
    CUdeviceptr from;
    std::size_t size;
  };

  Operations() = default;

  Operations(const Plan& plan, const Regions& regions) {
    auto counter = regions.counters.address;
    plan.for_each_block(
        [&](std::size_t chunk, const Block& block, std::size_t input, std::size_t output) {
          const auto from = regions.input.address + input;
          const auto to = regions.output.address + output;
          if (Plan::for_engine(block)) {
            const auto bit = static_cast<unsigned>(block.algorithm);
            Group& group = groups[static_cast<std::size_t>(std::countr_zero(bit))];
            if (group.chunks.empty()) {
              group.parameters.reserve(plan.block_count());
              group.chunks.reserve(plan.block_count());
            }
            auto& operation = group.parameters.emplace_back();  // Zeroed, as its padding must be.
            operation.srcNumBytes = block.payload.size();
            operation.dstNumBytes = block.size;
            operation.dstActBytes = pointer_to<cuuint32_t>(counter);
            operation.src = pointer_to(from);
            operation.dst = pointer_to(to);
            operation.algo = static_cast<CUmemDecompressAlgorithm>(bit);
            group.chunks.push_back(chunk);
          } else if (block.size != 0) {
            add_copy({to, from, block.size});
          }
          counter += sizeof(cuuint32_t);
        });
  }

  void add_copy(Copy copy) {
    if (!copies.empty() && copies.back().to + copies.back().size == copy.to &&
        copies.back().from + copies.back().size == copy.from) {
      copies.back().size += copy.size;
    } else {
      copies.push_back(copy);
    }
  }

  std::array<Group, engine_algorithms.size()> groups;
  std::vector<Copy> copies;
};

}  // namespace detail

/// A plan that is checked, validated and uploaded. It no longer needs the plan or the chunks.
///
/// Construction throws `Unavailable` without an engine and `ChunkError` for a chunk that the engine
/// must not see, both before anything is allocated.
class Batch {
 public:
  Batch(const Gpu& gpu, const Plan& plan, Placement placement = {}) : gpu_(gpu) {
    check(plan);
    input_.emplace(gpu, placement.input, plan.input_size());
    output_.emplace(gpu, placement.output, plan.output_size());
    counters_.emplace(gpu, placement.input, plan.counters_size());
    load(plan, {input_->region(), output_->region(), counters_->region()},
         on_host(placement.input));
  }

  /// Also throws `UnfitMemory`.
  Batch(const Gpu& gpu, const Plan& plan, const Regions& regions) : gpu_(gpu) {
    check(plan);
    const Regions used{fit("input", regions.input, plan.input_size(), 4),
                       fit("output", regions.output, plan.output_size(), 1),
                       fit("counters", regions.counters, plan.counters_size(), 4)};
    if (overlap(used.input, used.output) || overlap(used.input, used.counters) ||
        overlap(used.output, used.counters)) {
      throw Refused("a batch's input, output and counters must not overlap");
    }
    load(plan, used, false);
  }

  Batch(Batch&&) noexcept = default;
  Batch& operator=(Batch&&) = delete;

  /// Queues the batch on the GPU's stream, and returns.
  void submit() {
    const auto scope = gpu_.enter();
    submitted_ = false;
    if (const auto [address, size] = regions_.counters; size != 0) {
      // No operation can produce this count, so one that never ran cannot pass for done.
      gpu_.driver().memset_async(address, 0xff, size, gpu_.stream());
    }
    for (const auto& [to, from, size] : operations_.copies) {
      gpu_.driver().memcpy_async(to, from, size, gpu_.stream());
    }
    for (auto& group : operations_.groups) submit(group);
    submitted_ = true;
  }

  /// Waits, and throws `ChunkError` unless every block produced its planned size.
  void wait() const {
    if (!submitted_) throw Refused("the batch has not been submitted");
    const auto* const first = pointer_to<cuuint32_t>(regions_.counters.address);
    std::vector<cuuint32_t> produced(regions_.counters.size / sizeof(cuuint32_t));
    gpu_.copy(device_address(produced.data()), regions_.counters.address, regions_.counters.size);
    for (const auto& [parameters, chunks] : operations_.groups) {
      for (std::size_t i = 0; i < parameters.size(); ++i) {
        const auto size = produced[static_cast<std::size_t>(parameters[i].dstActBytes - first)];
        if (size != parameters[i].dstNumBytes) {
          throw wrong_size(chunks[i], size, parameters[i].dstNumBytes);
        }
      }
    }
  }

  void run() {
    submit();
    wait();
  }

  [[nodiscard]] Region output() const { return regions_.output; }

  /// Hands over the output that the batch allocated.
  [[nodiscard]] Buffer take_output() && {
    if (!submitted_) throw Refused("the batch has not been submitted");
    if (!output_) throw Refused("the batch's output belongs to the caller already");
    return std::move(*output_);
  }

 private:
  void check(const Plan& plan) const {
    if (!gpu_.info().engine) throw gpu_.info().without_engine();
    if (const auto error = plan.obstacle(gpu_.info().engine)) throw ChunkError(*error);
    plan.validate();
  }

  /// The first `size` bytes of `region`. Input must be writable too, since the batch uploads it.
  Region fit(const char* role, Region region, std::size_t size, std::size_t alignment) const {
    if (region.size < size) {
      throw UnfitMemory(role,
                        {Obstacle::too_small, "it has " + std::to_string(region.size) +
                                                  " bytes, and needs " + std::to_string(size)});
    }
    region.size = size;
    if (size == 0) return region;
    if (const auto why = explain(gpu_, region); !why) throw UnfitMemory(role, why);
    if (region.address % alignment != 0) {
      throw UnfitMemory(role, {Obstacle::misaligned,
                               "its address is not a multiple of " + std::to_string(alignment)});
    }
    return region;
  }

  static bool overlap(Region a, Region b) {
    return a.size != 0 && b.size != 0 && a.address < b.address + b.size &&
           b.address < a.address + a.size;
  }

  void load(const Plan& plan, const Regions& regions, bool cpu_reaches_input) {
    regions_ = regions;
    operations_ = {plan, regions};
    // The driver may read the parameters until the batch is done.
    drain_.add(gpu_.deferred(gpu_.driver().stream_synchronize, gpu_.stream()));
    if (cpu_reaches_input) return plan.gather(pointer_to<std::byte>(regions.input.address));
    std::vector<std::byte> staging(plan.input_size());
    plan.gather(staging.data());
    gpu_.copy(regions.input.address, device_address(staging.data()), staging.size());
  }

  void submit(detail::Operations::Group& group) const {
    if (group.parameters.empty()) return;
    const auto& call = gpu_.driver().batch_decompress_async;
    std::size_t culprit = SIZE_MAX;
    const auto result =
        call.attempt(group.parameters.data(), group.parameters.size(), 0, &culprit, gpu_.stream());
    if (result != CUDA_SUCCESS && culprit < group.chunks.size()) {
      throw ChunkError(group.chunks[culprit], Fault::rejected,
                       "the driver rejected it: " + gpu_.driver().describe(result));
    }
    call.check(result);
  }

  static ChunkError wrong_size(std::size_t chunk, cuuint32_t produced, std::size_t planned) {
    if (produced == UINT32_MAX) {
      return {chunk, Fault::wrong_size, "the engine reported no size for it"};
    }
    return {chunk, Fault::wrong_size,
            "the engine produced " + std::to_string(produced) + " bytes instead of " +
                std::to_string(planned) +
                ". The chunk is corrupt or its size is wrong, and it may have overwritten other "
                "memory. Pass such input as Trust::untrusted"};
  }

  Gpu gpu_;
  std::optional<Buffer> input_;
  std::optional<Buffer> output_;
  std::optional<Buffer> counters_;
  Regions regions_;
  detail::Operations operations_;
  bool submitted_ = false;
  detail::Cleanup drain_;
};

}  // namespace pciekit::cuda
