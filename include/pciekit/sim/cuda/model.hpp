// What a fake CUDA driver pretends to be.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <pciekit/core/address.hpp>
#include <pciekit/cuda/engine.hpp>

namespace pciekit::sim {

struct CudaModel {
  struct Gpu {
    std::string name;
    Address address;
    cuda::Engine engine;
    /// -1 on a machine without NUMA.
    int numa_node = 0;
  };

  int driver_version = 13000;
  std::vector<Gpu> gpus;
  bool peer_access = true;
  bool nvlink = false;
  /// Whether `cuMemCreate` and pools offer host NUMA memory.
  bool host_memory = true;
  std::size_t granularity = std::size_t{2} << 20;

  /// Deflate, Snappy and LZ4, up to 4 MiB an operation.
  static CudaModel b200(unsigned count = 1) {
    return with(count, "NVIDIA B200", {0b111, std::size_t{4} << 20});
  }

  /// A current driver, and no engine.
  static CudaModel h100(unsigned count = 1) { return with(count, "NVIDIA H100 80GB HBM3", {}); }

  /// CUDA 12.2, which rejects the engine's attributes and flags.
  static CudaModel old_driver(unsigned count = 1) {
    auto model = h100(count);
    model.driver_version = 12020;
    return model;
  }

 private:
  static CudaModel with(unsigned count, const char* name, cuda::Engine engine) {
    CudaModel model;
    for (unsigned i = 0; i < count; ++i) {
      model.gpus.push_back({name, {0, static_cast<std::uint8_t>(0x1b + 0x10 * i), 0, 0}, engine});
    }
    return model;
  }
};

}  // namespace pciekit::sim
