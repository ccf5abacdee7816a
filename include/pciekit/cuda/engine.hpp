// What a Decompression Engine can do.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include <cuda.h>

namespace pciekit::cuda {

/// `stored` is data that a frame holds uncompressed. It is copied, and needs no engine.
enum class Algorithm : std::uint8_t {
  stored = 0,
  deflate = CU_MEM_DECOMPRESS_ALGORITHM_DEFLATE,
  snappy = CU_MEM_DECOMPRESS_ALGORITHM_SNAPPY,
  lz4 = CU_MEM_DECOMPRESS_ALGORITHM_LZ4,
};

inline constexpr std::array engine_algorithms{Algorithm::deflate, Algorithm::snappy,
                                              Algorithm::lz4};

inline std::string to_string(Algorithm algorithm) {
  switch (algorithm) {
    case Algorithm::deflate:
      return "deflate";
    case Algorithm::snappy:
      return "snappy";
    case Algorithm::lz4:
      return "lz4";
    case Algorithm::stored:
      break;
  }
  return "stored";
}

/// Taken from the driver's attributes, never from the architecture: most Blackwell GPUs have none.
struct Engine {
  unsigned algorithm_mask = 0;
  /// Bytes in one operation. The driver does not say of which side, so both are held to it.
  std::size_t maximum_length = 0;

  [[nodiscard]] constexpr bool supports(Algorithm algorithm) const {
    return (algorithm_mask & static_cast<unsigned>(algorithm)) != 0;
  }
  constexpr explicit operator bool() const { return algorithm_mask != 0; }
};

}  // namespace pciekit::cuda
