// The CUDA driver that the options name.
#pragma once

#include <string_view>

#include "context.hpp"

#ifdef PCIEKIT_WITH_CUDA
#include <pciekit/cuda/probe.hpp>
#endif

namespace pciekit::tool {

#ifdef PCIEKIT_WITH_CUDA
/// This machine's driver or, under --sim, a fake one that offers the preset's NVIDIA GPUs.
cuda::Probe probe_cuda(Context& context);
#else
inline constexpr std::string_view cuda_left_out =
    "this pciekit was built without CUDA, which leaves out 'de probe' and 'p2p --measure'. Build "
    "it with cuda.h from CUDA 12.9 or later, libdeflate, liblz4 and libsnappy";
#endif

}  // namespace pciekit::tool
