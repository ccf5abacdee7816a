// The fake driver as a libcuda.so.1, so that tests can go through the real loader. It has the first
// two GPUs of the hgx-h100 preset. Its events are always 16 ms apart, which lets a test see how
// figures are printed; with FAKE_LIBCUDA_DROP set, its peer copies never arrive.
#include <cstdlib>
#include <string_view>

#include <pciekit/sim/cuda/fake_driver.hpp>

namespace {

using namespace pciekit;

cuda::Driver& table() {
  static const auto driver = [] {
    auto model = sim::CudaModel::b200(2);
    model.gpus[0].address = address_of("19:00.0");
    model.gpus[1].address = address_of("2a:00.0");
    auto made = sim::FakeDriver(model).table();
    made->event_elapsed_time.function = [](float* milliseconds, CUevent, CUevent) {
      *milliseconds = 16;
      return CUDA_SUCCESS;
    };
    if (std::getenv("FAKE_LIBCUDA_DROP") != nullptr) {
      made->memcpy_peer_async.function = [](auto...) { return CUDA_SUCCESS; };
    }
    return made;
  }();
  return *driver;
}

template <auto member, class... Args>
void* entry_point(CUresult (* /*type*/)(Args...)) {
  return reinterpret_cast<void*>(+[](Args... args) { return (table().*member).attempt(args...); });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's names
CUresult cuDriverGetVersion(int* version) { return table().get_version.attempt(version); }

CUresult cuGetProcAddress_v2(const char* symbol, void** address, int version, cuuint64_t /*flags*/,
                             CUdriverProcAddressQueryResult* /*status*/) {
  *address = nullptr;
#define PCIEKIT_OFFER(member, name, since)                                         \
  if (std::string_view(symbol) == #name && version >= since) {                     \
    *address = entry_point<&cuda::Driver::member>(PFN_##name##_v##since{nullptr}); \
  }
  PCIEKIT_CUDA_CALLS(PCIEKIT_OFFER)
  return CUDA_SUCCESS;
}
// NOLINTEND(readability-identifier-naming)
