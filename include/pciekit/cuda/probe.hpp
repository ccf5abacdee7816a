// Which GPUs the driver offers, and whether they have a Decompression Engine.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <pciekit/core/address.hpp>
#include <pciekit/core/error.hpp>
#include <pciekit/cuda/driver.hpp>
#include <pciekit/cuda/engine.hpp>

namespace pciekit::cuda {

inline std::string to_string(Status status) {
  constexpr std::array names{"no-driver", "stub",      "driver-failed", "old-driver",
                             "no-gpu",    "no-engine", "engine"};
  return names.at(static_cast<std::size_t>(status));
}

struct GpuInfo {
  /// CUDA's number for the GPU in this process. It need not follow PCI order.
  int ordinal = 0;
  CUdevice device = 0;
  std::string name;
  Address address;
  /// The nearest host NUMA node, if the machine has nodes.
  std::optional<int> numa_node;
  Engine engine;
  int driver_version = 0;

  /// Whether the driver knows the engine's attributes and allocation flags.
  [[nodiscard]] bool driver_knows_engine() const { return driver_version >= first_engine_version; }

  /// Why there is no engine to use, where `engine` is empty.
  [[nodiscard]] Unavailable without_engine() const {
    if (!driver_knows_engine()) {
      return {Status::old_driver, "the driver is too old: it offers CUDA " +
                                      version_text(driver_version) +
                                      ", and the Decompression Engine needs 12.8 (R570)"};
    }
    return {Status::no_engine,
            printable(name) + " at " + to_string(address) + " has no Decompression Engine"};
  }
};

struct Probe {
  Status status = Status::no_driver;
  /// The status as a sentence, with its cause.
  std::string reason;
  /// Null if none could be loaded.
  std::shared_ptr<const Driver> driver;
  std::optional<int> driver_version;
  /// In CUDA's order.
  std::vector<GpuInfo> gpus;

  [[nodiscard]] bool simulated() const { return driver && driver->simulated; }

  /// The GPU at a PCI address, or null if CUDA offers none there.
  [[nodiscard]] const GpuInfo* find(Address address) const {
    const auto found = std::ranges::find(gpus, address, &GpuInfo::address);
    return found == gpus.end() ? nullptr : &*found;
  }

  /// The first GPU with an engine, else the first GPU, else null.
  [[nodiscard]] const GpuInfo* best() const {
    const auto found = std::ranges::find_if(gpus, [](auto& gpu) { return bool(gpu.engine); });
    if (found != gpus.end()) return &*found;
    return gpus.empty() ? nullptr : gpus.data();
  }
};

namespace detail {

/// Nothing if the attribute is newer than the driver.
inline std::optional<int> attribute(const Driver& driver, CUdevice device,
                                    CUdevice_attribute which) {
  int value = 0;
  const auto result = driver.device_get_attribute.attempt(&value, which, device);
  if (result == CUDA_ERROR_INVALID_VALUE) return std::nullopt;
  driver.device_get_attribute.check(result);
  return value;
}

inline GpuInfo describe_gpu(const Driver& driver, int ordinal, int version) {
  GpuInfo gpu;
  gpu.ordinal = ordinal;
  gpu.driver_version = version;
  driver.device_get(&gpu.device, ordinal);
  std::array<char, 256> text{};
  driver.device_get_name(text.data(), text.size() - 1, gpu.device);
  gpu.name = text.data();
  driver.device_get_pci_bus_id(text.data(), text.size() - 1, gpu.device);
  gpu.address = address_of(text.data());
  const auto node = attribute(driver, gpu.device, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID);
  if (node >= 0) gpu.numa_node = node;
  if (!gpu.driver_knows_engine()) return gpu;

  int mask = 0;
  int length = 0;
  driver.device_get_attribute(&mask, CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_ALGORITHM_MASK, gpu.device);
  if (mask == 0) return gpu;
  driver.device_get_attribute(&length, CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_MAXIMUM_LENGTH,
                              gpu.device);
  gpu.engine = {static_cast<unsigned>(mask), static_cast<unsigned>(length)};
  return gpu;
}

inline std::vector<GpuInfo> list_gpus(const Driver& driver, int version) {
  int count = 0;
  if (const auto result = driver.init.attempt(0); result != CUDA_ERROR_NO_DEVICE) {
    driver.init.check(result);
    driver.device_get_count(&count);
  }
  std::vector<GpuInfo> gpus(static_cast<std::size_t>(count));
  for (int ordinal = 0; auto& gpu : gpus) gpu = describe_gpu(driver, ordinal++, version);
  return gpus;
}

}  // namespace detail

/// Asks `driver`. Makes no context and allocates nothing on a GPU. A failure is a status.
inline Probe probe(std::shared_ptr<const Driver> driver) {
  Probe found;
  found.driver = std::move(driver);
  try {
    int version = 0;
    found.driver->get_version(&version);
    found.driver_version = version;
    found.gpus = detail::list_gpus(*found.driver, version);
  } catch (const Error& error) {
    found.status = Status::driver_failed;
    found.reason = std::string("the driver does not work: ") + error.what();
    return found;
  }
  if (const auto* gpu = found.best(); gpu == nullptr) {
    found.status = Status::no_gpu;
    found.reason = "the driver offers no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES";
  } else if (gpu->engine) {
    found.status = Status::engine;
    found.reason =
        printable(gpu->name) + " at " + to_string(gpu->address) + " has a Decompression Engine";
  } else {
    const auto lack = gpu->without_engine();
    found.status = lack.status();
    found.reason = lack.what();
  }
  return found;
}

/// Loads the real driver and asks it.
inline Probe probe(const char* library = "libcuda.so.1") {
  try {
    return probe(Driver::load(library));
  } catch (const Unavailable& error) {
    Probe found;
    found.status = error.status();
    found.reason = error.what();
    return found;
  }
}

}  // namespace pciekit::cuda
