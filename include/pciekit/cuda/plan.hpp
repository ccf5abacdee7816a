// Lays a batch out in three allocations. Planning makes no driver call.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <pciekit/core/error.hpp>
#include <pciekit/cuda/chunk.hpp>
#include <pciekit/cuda/engine.hpp>
#include <pciekit/cuda/frames.hpp>

namespace pciekit::cuda {

/// Where a chunk's output lies in the batch's.
struct Extent {
  std::size_t offset = 0;
  std::size_t size = 0;
};

/// A plan borrows its chunks, their bytes and `software`.
class Plan {
 public:
  /// Longer blocks suit neither the engine's counters nor liblz4.
  static constexpr std::size_t longest_block = 0x7e000000;

  /// Unwraps every chunk, and throws `ChunkError` for the first that is malformed. Outputs follow
  /// one another in order, each at a multiple of `alignment`. Untrusted input needs `software`.
  Plan(std::span<const Chunk> chunks, Trust trust, Software* software = nullptr,
       std::size_t alignment = 1)
      : chunks_(chunks), trust_(trust), software_(software) {
    if (!std::has_single_bit(alignment) || alignment > longest_block) {
      throw InputError("an alignment of " + std::to_string(alignment) +
                       " is not a power of two up to 1 GiB");
    }
    if (trust == Trust::untrusted && software == nullptr) {
      throw Refused(
          "untrusted chunks must be validated on the CPU. Give the plan a Codecs as its third "
          "argument");
    }
    blocks_.reserve(chunks.size());
    extents_.reserve(chunks.size());
    block_ends_.reserve(chunks.size());
    for (std::size_t index = 0; index < chunks.size(); ++index) {
      // Headers and trailers lie far apart, and waiting for each would be most of the work.
      if (const auto ahead = index + 16; ahead < chunks.size()) prefetch(chunks[ahead]);
      add(index, alignment);
    }
  }

  [[nodiscard]] std::span<const Chunk> chunks() const { return chunks_; }
  [[nodiscard]] Trust trust() const { return trust_; }
  [[nodiscard]] std::span<const Extent> extents() const { return extents_; }
  [[nodiscard]] std::size_t block_count() const { return blocks_.size(); }

  [[nodiscard]] std::span<const Block> blocks(std::size_t chunk) const {
    const auto first = chunk == 0 ? 0 : block_ends_[chunk - 1];
    return std::span(blocks_).subspan(first, block_ends_[chunk] - first);
  }

  /// The sizes of the three allocations.
  [[nodiscard]] std::size_t input_size() const { return input_size_; }
  [[nodiscard]] std::size_t output_size() const { return output_size_; }
  [[nodiscard]] std::size_t counters_size() const { return blocks_.size() * sizeof(cuuint32_t); }

  /// The first chunk that `engine` cannot take, and why.
  [[nodiscard]] std::optional<ChunkError> obstacle(const Engine& engine) const {
    if (!linked_ && (algorithms_ & ~engine.algorithm_mask) == 0 &&
        longest_ <= engine.maximum_length) {
      return std::nullopt;
    }
    for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
      for (const Block& block : blocks(chunk)) {
        if (auto error = obstacle(engine, chunk, block)) return error;
      }
    }
    return std::nullopt;
  }

  /// Decodes on the CPU each chunk that is untrusted, or whose stated size proves nothing.
  void validate() const {
    if (trust_ == Trust::untrusted) {
      for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) validate(chunk);
    } else {
      for (const auto chunk : doubtful_) validate(chunk);
    }
  }

  /// Calls `visit(chunk, block, input_offset, output_offset)` for each block in order.
  template <class Visitor>
  void for_each_block(Visitor visit) const {
    std::size_t input = 0;
    for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
      auto output = extents_[chunk].offset;
      for (const Block& block : blocks(chunk)) {
        input = input_offset(block, input);
        visit(chunk, block, input, output);
        input += block.payload.size();
        output += block.size;
      }
    }
  }

  /// Copies every payload to its place in `input`, which holds `input_size()` bytes.
  void gather(std::byte* input) const {
    for_each_block([input](std::size_t, const Block& block, std::size_t offset, std::size_t) {
      std::ranges::copy(block.payload, input + offset);
    });
  }

  /// Whether a block is the engine's work. Whether the engine takes an empty one is undocumented.
  static constexpr bool for_engine(const Block& block) {
    return block.algorithm != Algorithm::stored && block.size != 0;
  }

 private:
  /// The driver documents no alignment, but nvCOMP asks 4 of Deflate input. Stored blocks stay
  /// packed, so that a run of them is one copy.
  static constexpr std::size_t input_offset(const Block& block, std::size_t end) {
    return block.algorithm == Algorithm::stored ? end : (end + 3) & ~std::size_t{3};
  }

  /// What a payload could grow to: 258 bytes for 2 bits, 64 for 3 bytes, 255 for each length byte.
  static constexpr std::size_t greatest_size(const Block& block) {
    const auto length = block.payload.size();
    if (block.algorithm == Algorithm::deflate) return length * 1032;
    return length * (block.algorithm == Algorithm::snappy ? 22 : 255);
  }

  /// gzip records a size modulo 4 GiB, and 4 GiB of zeros fit one operation's input. An empty block
  /// is never submitted, so no counter would show that it held something.
  static constexpr bool doubtful(const Block& block) {
    if (block.size != 0) {
      return block.checksum_kind == Checksum::crc32 &&
             (greatest_size(block) - block.size) >> 32 != 0;
    }
    if (block.algorithm == Algorithm::deflate) return block.payload.size() > 5;
    return block.payload.size() > (block.algorithm == Algorithm::lz4 ? 1 : 0);
  }

  [[gnu::always_inline]] static void prefetch(const Chunk& chunk) {
    if (chunk.format == Format::deflate || chunk.format == Format::lz4 || chunk.data.empty())
      return;
    __builtin_prefetch(&chunk.data.front());
    if (chunk.format != Format::snappy) __builtin_prefetch(&chunk.data.back());
  }

  void add(std::size_t index, std::size_t alignment) {
    const Chunk& chunk = chunks_[index];
    const auto first = blocks_.size();
    detail::unwrap(index, chunk, software_, blocks_);
    std::size_t size = 0;
    bool in_doubt = false;
    for (const Block& block : std::span(blocks_).subspan(first)) {
      const auto length = std::max(block.size, block.payload.size());
      if (block.size > greatest_size(block) || length > longest_block) refuse(index, block);
      size += block.size;
      input_size_ = input_offset(block, input_size_) + block.payload.size();
      in_doubt |= doubtful(block);
      if (!for_engine(block)) continue;
      longest_ = std::max(longest_, length);
      algorithms_ |= static_cast<unsigned>(block.algorithm);
      linked_ |= block.linked;
    }
    if (chunk.size && chunk.size != size) refuse(index, size);
    if (in_doubt) doubtful_.push_back(index);
    const auto offset = (output_size_ + alignment - 1) & ~(alignment - 1);
    extents_.push_back({offset, size});
    block_ends_.push_back(blocks_.size());
    output_size_ = offset + size;
  }

  [[noreturn]] static void refuse(std::size_t chunk, const Block& block) {
    if (block.size > greatest_size(block)) {
      throw ChunkError(chunk, Fault::corrupt,
                       std::to_string(block.payload.size()) + " bytes of " +
                           to_string(block.algorithm) + " cannot hold " +
                           std::to_string(block.size) + ". Is it cut short?");
    }
    throw oversized(chunk, block, "pciekit's", longest_block);
  }

  [[noreturn]] void refuse(std::size_t chunk, std::size_t size) const {
    throw ChunkError(chunk, Fault::corrupt,
                     "it states a size of " + std::to_string(size) + ", but Chunk::size is " +
                         std::to_string(*chunks_[chunk].size));
  }

  static ChunkError oversized(std::size_t chunk, const Block& block, const char* whose,
                              std::size_t limit) {
    return {chunk, Fault::oversized,
            "a block of " + std::to_string(block.size) + " bytes (" +
                std::to_string(block.payload.size()) + " compressed) exceeds " + whose +
                " limit of " + std::to_string(limit) + ". Compress in smaller chunks"};
  }

  static std::optional<ChunkError> obstacle(const Engine& engine, std::size_t chunk,
                                            const Block& block) {
    if (!for_engine(block)) return std::nullopt;
    if (!engine.supports(block.algorithm)) {
      return ChunkError(chunk, Fault::unsupported_algorithm,
                        "this engine and driver lack " + to_string(block.algorithm));
    }
    if (block.linked) {
      return ChunkError(chunk, Fault::unsupported_format,
                        "its LZ4 blocks are linked, and the engine decodes each alone. Compress "
                        "with independent blocks (lz4 -BI, LZ4F_blockIndependent)");
    }
    if (std::max(block.size, block.payload.size()) <= engine.maximum_length) return std::nullopt;
    return oversized(chunk, block, "the engine's", engine.maximum_length);
  }

  void validate(std::size_t chunk) const {
    if (software_ == nullptr) {
      throw ChunkError(chunk, Fault::codecs_needed,
                       "only decoding can confirm the size that it states. Give the plan a Codecs "
                       "as its third argument");
    }
    software_->validate(chunk, chunks_[chunk], blocks(chunk));
  }

  std::span<const Chunk> chunks_;
  Trust trust_;
  Software* software_;
  std::vector<Block> blocks_;
  std::vector<std::size_t> block_ends_;
  std::vector<Extent> extents_;
  std::vector<std::size_t> doubtful_;
  std::size_t input_size_ = 0;
  std::size_t output_size_ = 0;
  // A summary of the engine's blocks, so that a batch that fits needs no second pass.
  std::size_t longest_ = 0;
  unsigned algorithms_ = 0;
  bool linked_ = false;
};

}  // namespace pciekit::cuda
