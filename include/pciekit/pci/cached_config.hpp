// Config space that reads no register twice, and never writes.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cerrno>
#include <cstdint>
#include <optional>
#include <span>

#include <pciekit/core/space.hpp>
#include <pciekit/pci/config.hpp>

namespace pciekit {

/// Reads a dword from `source` when it is first wanted, and remembers it.
class CachedConfig final : public Space {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): `known_` guards `dwords_`.
  explicit CachedConfig(Space& source) : Space(source.address()), source_(&source) {}

  /// Reads what is new of these dwords ahead of need, with one call to the source for each run.
  void prefetch(Offset first, Offset end) {
    std::array<std::uint8_t, standard_config_size> bytes;
    end = std::min(end, extended_config_size);
    for (Offset at = first / 4 * 4; at < end;) {
      Offset length = 0;
      while (at + length < end && length < bytes.size() && !known_[(at + length) / 4]) length += 4;
      if (length > 4) fill(at, std::span(bytes).first(length));
      at += std::max<Offset>(length, 4);
    }
  }

  [[nodiscard]] Unreadable why_unreadable(Offset offset) const override {
    return source_->why_unreadable(offset);
  }
  [[nodiscard]] std::uint32_t known_bits(Offset offset, Width width) const override {
    return source_->known_bits(offset, width);
  }
  [[nodiscard]] bool may_have_gaps() const override { return source_->may_have_gaps(); }

 private:
  std::optional<std::uint32_t> do_load(Offset offset, Width width) override {
    if (offset >= extended_config_size) return std::nullopt;
    const Offset slot = offset / 4;
    if (!known_[slot]) {
      const auto dword = source_->try_load(slot * 4, Width::dword);
      if (!dword) return width == Width::dword ? dword : source_->try_load(offset, width);
      dwords_[slot] = *dword;
      known_[slot] = true;
    }
    return dwords_[slot] >> (offset % 4 * 8) & all_ones(width);
  }

  /// One call to the source, if none of it has been read.
  std::size_t do_read(Offset offset, std::span<std::uint8_t> bytes) override {
    bool fresh = offset + bytes.size() <= extended_config_size;
    for (Offset at = 0; fresh && at < bytes.size(); at += 4) fresh = !known_[(offset + at) / 4];
    return fresh ? fill(offset, bytes) : Space::do_read(offset, bytes);
  }

  std::size_t fill(Offset offset, std::span<std::uint8_t> bytes) {
    const std::size_t length = source_->read(offset, bytes);
    for (Offset at = 0; at < length; at += 4) {
      dwords_[(offset + at) / 4] = load_little_endian(bytes.subspan(at, 4));
      known_[(offset + at) / 4] = true;
    }
    return length;
  }

  void do_store(Offset offset, Width /*width*/, std::uint32_t /*value*/) override {
    throw WriteFailed(address(), offset, EROFS, "cannot write through a cache of config space");
  }

  Space* source_;
  std::bitset<extended_config_size / 4> known_;
  std::array<std::uint32_t, extended_config_size / 4> dwords_;
};

}  // namespace pciekit
