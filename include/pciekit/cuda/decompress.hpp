// Decompression in one call: on the engine or, if the caller allows it, on the CPU.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <pciekit/cuda/batch.hpp>
#include <pciekit/cuda/buffer.hpp>
#include <pciekit/cuda/chunk.hpp>
#include <pciekit/cuda/codecs.hpp>
#include <pciekit/cuda/gpu.hpp>
#include <pciekit/cuda/plan.hpp>
#include <pciekit/cuda/probe.hpp>

namespace pciekit::cuda {

enum class Fallback { none, cpu };
enum class Path { engine, cpu };

inline std::string to_string(Path path) { return path == Path::engine ? "engine" : "cpu"; }

struct Options {
  /// What may happen when the probe found no engine, for whatever reason, or a sound chunk does not
  /// suit it. A driver call that fails after the probe, or a corrupt chunk, is an error either way.
  Fallback fallback = Fallback::none;
  Placement placement = {};
  /// Of each chunk's output.
  std::size_t alignment = 1;
};

struct Result {
  Path path = Path::cpu;
  /// Why that path ran.
  std::string reason;
  /// Where each chunk's output lies.
  std::vector<Extent> extents;
  /// The output whenever there is a GPU, whichever path ran.
  std::optional<Buffer> buffer;
  /// The output when there is no GPU.
  detail::HostBytes host;

  /// A copy of one chunk's output.
  [[nodiscard]] std::vector<std::byte> read(std::size_t chunk) const {
    const auto [offset, size] = extents.at(chunk);
    std::vector<std::byte> bytes(size);
    if (buffer) {
      buffer->read(bytes, offset);
    } else {
      std::ranges::copy(host.span().subspan(offset, size), bytes.begin());
    }
    return bytes;
  }
};

namespace detail {

inline Result result_of(const Plan& plan, Path path, std::string reason) {
  return {path, std::move(reason), {plan.extents().begin(), plan.extents().end()}, {}, {}};
}

inline Result run_on_cpu(Codecs& codecs, const Plan& plan, std::string reason) {
  auto result = result_of(plan, Path::cpu, std::move(reason));
  result.host = HostBytes(plan.output_size());
  codecs.decompress(plan, result.host.span());
  return result;
}

inline std::optional<std::string> why_not_engine(const GpuInfo& gpu, const Plan& plan) {
  if (!gpu.engine) return gpu.without_engine().what();
  if (const auto obstacle = plan.obstacle(gpu.engine)) return obstacle->what();
  return std::nullopt;
}

}  // namespace detail

/// Decompresses into a new buffer of `gpu`'s. Throws as `Plan` and `Batch` do.
inline Result decompress(const Gpu& gpu, std::span<const Chunk> chunks, Trust trust,
                         const Options& options = {}) {
  Codecs codecs;
  const Plan plan(chunks, trust, &codecs, options.alignment);
  if (auto reason = detail::why_not_engine(gpu.info(), plan);
      reason && options.fallback == Fallback::cpu) {
    auto result = detail::run_on_cpu(codecs, plan, std::move(*reason));
    const auto bytes = std::exchange(result.host, {});
    result.buffer.emplace(gpu, options.placement.output, plan.output_size()).write(bytes.span());
    return result;
  }
  Batch batch(gpu, plan, options.placement);
  batch.run();
  auto result = detail::result_of(plan, Path::engine,
                                  (gpu.driver().simulated ? "the simulated " : "") +
                                      printable(gpu.info().name) + " at " +
                                      to_string(gpu.info().address) + " takes every chunk");
  result.buffer = std::move(batch).take_output();
  return result;
}

/// The same on the probe's best GPU. With `Fallback::cpu` it needs no GPU and no driver.
inline Result decompress(const Probe& probe, std::span<const Chunk> chunks, Trust trust,
                         const Options& options = {}) {
  if (!probe.gpus.empty() || options.fallback == Fallback::none) {
    return decompress(Gpu(probe), chunks, trust, options);
  }
  Codecs codecs;
  return detail::run_on_cpu(codecs, Plan(chunks, trust, &codecs, options.alignment), probe.reason);
}

}  // namespace pciekit::cuda
