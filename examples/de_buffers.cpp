// Compresses a file in chunks, decompresses it on a GPU's Decompression Engine, and compares.
//
//   de_buffers [FILE]          on this machine; on the CPU if it has no engine
//   de_buffers --sim [FILE]    on a simulated B200
#include <algorithm>
#include <cstdio>
#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <snappy.h>

#include <pciekit/cuda/decompress.hpp>
#include <pciekit/posix/file.hpp>
#include <pciekit/sim/cuda/fake_driver.hpp>

using namespace pciekit;

int main(int argc, char** argv) try {
  const bool simulate = argc > 1 && std::string_view(argv[1]) == "--sim";
  const std::string path = argc > 1 + simulate ? argv[1 + simulate] : "/proc/self/exe";
  const auto file = posix::read_file(path, std::size_t{4} << 30);
  if (!file) throw InputError(printable(path) + ": there is no such file");

  constexpr std::size_t chunk_size = 256 << 10;
  std::vector<std::string> compressed((file->size() + chunk_size - 1) / chunk_size);
  const auto piece = [&](std::size_t index) {
    return std::string_view(*file).substr(index * chunk_size, chunk_size);
  };
  std::vector<cuda::Chunk> chunks;
  for (std::size_t i = 0; i < compressed.size(); ++i) {
    snappy::Compress(piece(i).data(), piece(i).size(), &compressed[i]);
    chunks.push_back({cuda::Format::snappy, std::as_bytes(std::span(compressed[i]))});
  }

  // The engine reads from host memory on the GPU's NUMA node, and writes to device memory.
  const cuda::Probe probe = simulate ? sim::FakeDriver().probe() : cuda::probe();
  const cuda::Result result = cuda::decompress(
      probe, chunks, cuda::Trust::trusted,
      {.fallback = cuda::Fallback::cpu,
       .placement = {.input = cuda::Memory::mapped_host, .output = cuda::Memory::device}});
  std::printf("Ran on the %s: %s\n", to_string(result.path).c_str(), result.reason.c_str());

  for (std::size_t i = 0; i < chunks.size(); ++i) {
    const std::string_view expected = piece(i);
    if (!std::ranges::equal(result.read(i), std::as_bytes(std::span(expected)))) {
      throw Error("chunk " + std::to_string(i) + " differs");
    }
  }
  std::printf("All %zu bytes in %zu chunks match.\n", file->size(), chunks.size());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
