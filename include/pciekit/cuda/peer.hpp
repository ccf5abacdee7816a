// Times copies between two GPUs, or a GPU and the host, and checks the bytes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <pciekit/core/error.hpp>
#include <pciekit/cuda/buffer.hpp>
#include <pciekit/cuda/driver.hpp>
#include <pciekit/cuda/gpu.hpp>

namespace pciekit::cuda {

struct CopyOptions {
  std::size_t size = std::size_t{64} << 20;
  int repeats = 8;
};

struct CopyTiming {
  double bytes_per_second = 0;
  /// The time for each of many one-word copies in a row, the driver's work included.
  double latency_seconds = 0;
};

struct CopyResult {
  /// Absent with a fake driver, and if the bytes did not arrive.
  std::optional<CopyTiming> timing;
  /// The offset of the first byte that arrived wrong.
  std::optional<std::size_t> first_bad_byte;
  bool simulated = false;
  /// There is no peer access, so the driver goes through host memory.
  bool staged = false;
  /// The link offers native atomics, as NVLink does and PCIe between GPUs ordinarily does not.
  bool native_atomics = false;

  /// What keeps the figures from describing the PCIe route, whose links carry at most
  /// `link_bytes_per_second`.
  [[nodiscard]] std::vector<std::string> caveats(
      std::optional<double> link_bytes_per_second = std::nullopt) const {
    std::vector<std::string> notes;
    if (simulated) notes.emplace_back("the driver is simulated, so nothing was timed");
    if (staged) {
      notes.emplace_back(
          "the driver grants no peer access, so the copy was staged through the host");
    }
    if (timing && link_bytes_per_second && timing->bytes_per_second > *link_bytes_per_second) {
      notes.emplace_back("faster than the PCIe link allows, so the copy probably used NVLink");
    } else if (native_atomics) {
      notes.emplace_back("the GPUs share native atomics, so the copy may have used NVLink");
    }
    return notes;
  }
};

namespace detail {

inline void check(const CopyOptions& options) {
  if (options.size == 0 || options.repeats < 1) {
    throw InputError("a measurement needs at least one byte and one repeat");
  }
}

/// Seconds for each of `repeats` calls of `copy(size)`, between two events on `gpu`'s stream.
template <class Copy>
double time_copies(const Gpu& gpu, const Copy& copy, std::size_t size, int repeats) {
  const Driver& driver = gpu.driver();
  const auto scope = gpu.enter();
  Cleanup cleanup;
  CUevent start = nullptr;
  CUevent stop = nullptr;
  for (CUevent* event : {&start, &stop}) {
    driver.event_create(event, CU_EVENT_DEFAULT);
    cleanup.add(gpu.deferred(driver.event_destroy, *event));
  }
  copy(size);  // Wakes the link and warms the mappings.
  driver.event_record(start, gpu.stream());
  for (int i = 0; i < repeats; ++i) copy(size);
  driver.event_record(stop, gpu.stream());
  driver.stream_synchronize(gpu.stream());
  float milliseconds = 0;
  driver.event_elapsed_time(&milliseconds, start, stop);
  return static_cast<double>(milliseconds) / 1e3 / repeats;
}

/// One end of a copy: memory, and the GPU that fills and reads it.
struct CopyEnd {
  const Gpu& gpu;
  CUdeviceptr address;
};

/// The target starts as the pattern's complement, so a copy that is dropped cannot look right.
template <class Copy>
CopyResult measure(const Gpu& gpu, CopyEnd from, CopyEnd to, const CopyOptions& options,
                   const Copy& copy) {
  constexpr int latency_repeats = 256;
  const auto size = options.size;
  std::vector<std::uint64_t> pattern((size + 7) / 8);
  // No two words are alike, so one that lands in the wrong place shows.
  for (std::uint64_t next = 0; auto& word : pattern) word = next += 0x9e3779b97f4a7c15;
  auto arrived = pattern;
  for (auto& word : arrived) word = ~word;
  from.gpu.copy(from.address, device_address(pattern.data()), size);
  to.gpu.copy(to.address, device_address(arrived.data()), size);

  const double seconds = time_copies(gpu, copy, size, options.repeats);
  to.gpu.copy(device_address(arrived.data()), to.address, size);
  const double latency = time_copies(gpu, copy, std::min<std::size_t>(size, 4), latency_repeats);

  CopyResult result;
  result.simulated = gpu.driver().simulated;
  if (std::memcmp(pattern.data(), arrived.data(), size) != 0) {
    const auto sent = std::as_bytes(std::span(pattern));
    const auto wrong = std::ranges::mismatch(sent, std::as_bytes(std::span(arrived))).in1;
    result.first_bad_byte = static_cast<std::size_t>(wrong - sent.begin());
  } else if (!result.simulated && seconds > 0) {
    result.timing = {static_cast<double>(size) / seconds, latency};
  }
  return result;
}

/// Opens `peer`'s memory to `gpu` until `cleanup` runs, unless it was open before.
inline bool open_peer(const Gpu& gpu, const Gpu& peer, Cleanup& cleanup) {
  const Driver& driver = gpu.driver();
  int possible = 0;
  driver.device_can_access_peer(&possible, gpu.info().device, peer.info().device);
  if (possible == 0) return false;
  const auto scope = gpu.enter();
  const auto result = driver.enable_peer_access.attempt(peer.context(), 0);
  if (result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) return true;
  if (result == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED || result == CUDA_ERROR_TOO_MANY_PEERS) {
    return false;
  }
  driver.enable_peer_access.check(result);
  cleanup.add(gpu.deferred(driver.disable_peer_access, peer.context()));
  return true;
}

}  // namespace detail

/// Copies on `from`'s stream into `to`'s memory. Peer access is left as it was found.
inline CopyResult measure_peer_copy(const Gpu& from, const Gpu& to,
                                    const CopyOptions& options = {}) {
  detail::check(options);
  if (from.context() == to.context()) throw InputError("a peer copy needs two different GPUs");
  const Driver& driver = from.driver();
  detail::Cleanup access;
  const bool direct = detail::open_peer(from, to, access);
  int atomics = 0;
  if (direct) {
    detail::open_peer(to, from, access);
    driver.device_get_p2p_attribute(&atomics, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED,
                                    from.info().device, to.info().device);
  }
  // The source goes first, and waits for the stream that writes to the target.
  const Buffer target(to, Memory::device, options.size);
  const Buffer source(from, Memory::device, options.size);
  auto result = detail::measure(
      from, {from, source.address()}, {to, target.address()}, options, [&](std::size_t size) {
        driver.memcpy_peer_async(target.address(), to.context(), source.address(), from.context(),
                                 size, from.stream());
      });
  result.staged = !direct;
  result.native_atomics = atomics != 0;
  return result;
}

enum class Direction { to_host, from_host };

/// Copies between `gpu` and pinned host memory.
inline CopyResult measure_host_copy(const Gpu& gpu, Direction direction,
                                    const CopyOptions& options = {}) {
  detail::check(options);
  const Driver& driver = gpu.driver();
  const auto scope = gpu.enter();
  detail::Cleanup cleanup;
  void* pinned = nullptr;
  driver.mem_host_alloc(&pinned, options.size, 0);
  cleanup.add(gpu.deferred(driver.mem_free_host, pinned));
  const Buffer buffer(gpu, Memory::device, options.size);
  const auto from = direction == Direction::to_host ? buffer.address() : device_address(pinned);
  const auto to = direction == Direction::to_host ? device_address(pinned) : buffer.address();
  return detail::measure(gpu, {gpu, from}, {gpu, to}, options, [&](std::size_t size) {
    driver.memcpy_async(to, from, size, gpu.stream());
  });
}

}  // namespace pciekit::cuda
