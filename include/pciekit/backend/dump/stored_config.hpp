// Config space held in memory, which knows the bytes that it lacks.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <pciekit/core/space.hpp>
#include <pciekit/pci/config.hpp>

namespace pciekit::detail {

inline constexpr std::size_t row_size = 16;
inline constexpr std::size_t row_count = extended_config_size / row_size;
using Row = std::array<std::uint8_t, row_size>;

class RowSet {
 public:
  void insert(std::size_t row) { words_[row / 64] |= std::uint64_t{1} << row % 64; }
  [[nodiscard]] bool contains(std::size_t row) const { return words_[row / 64] >> row % 64 & 1; }

  /// How many members are below `row`.
  [[nodiscard]] std::size_t rank(std::size_t row) const {
    int count = 0;
    for (std::size_t word = 0; word < row / 64; ++word) count += std::popcount(words_[word]);
    if (row % 64 != 0) count += std::popcount(words_[row / 64] << (64 - row % 64));
    return static_cast<std::size_t>(count);
  }
  [[nodiscard]] std::size_t size() const { return rank(row_count); }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (std::size_t word = 0; word < words_.size(); ++word) {
      for (std::uint64_t rest = words_[word]; rest != 0; rest &= rest - 1) {
        visit(word * 64 + static_cast<std::size_t>(std::countr_zero(rest)));
      }
    }
  }

 private:
  std::array<std::uint64_t, row_count / 64> words_{};
};

/// Rows on their way into a `StoredConfig`, in any order.
struct RowImage {
  void set(std::size_t index, const Row& row) {
    present.insert(index);
    if (row == Row{}) return;
    nonzero.insert(index);
    rows[index] = row;
  }
  [[nodiscard]] Row get(std::size_t index) const {
    return nonzero.contains(index) ? rows[index] : Row{};
  }
  void clear() { present = nonzero = {}; }

  RowSet present;
  RowSet nonzero;
  std::array<Row, row_count> rows{};
};

/// A byte outside any whole row. Its bits outside `known` are 0.
struct LooseByte {
  std::uint16_t offset;
  std::uint8_t value;
  std::uint8_t known;
};

/// Whole rows, of which those that are all zeros take no room, and loose bytes where it has no
/// row.
class StoredConfig final : public Space {
 public:
  using Space::Space;

  void assign(const RowImage& image) {
    present_ = image.present;
    nonzero_ = image.nonzero;
    rows_.clear();
    rows_.reserve(nonzero_.size());
    nonzero_.for_each([&](std::size_t index) { rows_.push_back(image.rows[index]); });
  }

  void assign(const StoredConfig& other) {
    present_ = other.present_;
    nonzero_ = other.nonzero_;
    rows_ = other.rows_;
    loose_ = other.loose_;
  }

  void copy_to(RowImage& image) const {
    image.clear();
    present_.for_each([&](std::size_t index) { image.set(index, row(index)); });
  }

  /// Adds to what is known of the byte. False, and no change, if that contradicts it.
  [[nodiscard]] bool add(LooseByte byte) {
    byte.value &= byte.known;
    const bool last = loose_.empty() || loose_.back().offset < byte.offset;
    const auto place = last ? loose_.end() : first_from(loose_, byte.offset);
    if (place == loose_.end() || place->offset != byte.offset) {
      loose_.insert(place, byte);
      return true;
    }
    if (((place->value ^ byte.value) & place->known & byte.known) != 0) return false;
    place->value |= byte.value;
    place->known |= byte.known;
    return true;
  }

  /// As `add`, for each loose byte of `other`.
  [[nodiscard]] bool add_loose_bytes(const StoredConfig& other) {
    loose_.reserve(other.loose_.size());
    return std::all_of(other.loose_.begin(), other.loose_.end(),
                       [&](const LooseByte& byte) { return add(byte); });
  }

  /// Sets those of the bytes that it has to zero.
  void blank(Offset offset, std::size_t size) {
    for (Offset at = offset; at < std::min(offset + size, extended_config_size); ++at) {
      if (nonzero_.contains(at / row_size)) rows_[nonzero_.rank(at / row_size)][at % row_size] = 0;
      const auto place = first_from(loose_, at);
      if (place != loose_.end() && place->offset == at) place->value = 0;
    }
  }

  [[nodiscard]] bool empty() const { return loose_.empty() && !has_rows(); }
  [[nodiscard]] bool has_rows() const { return present_.size() != 0; }
  [[nodiscard]] bool has_row(std::size_t index) const { return present_.contains(index); }
  [[nodiscard]] const Row& row(std::size_t index) const {
    static constexpr Row zeros{};
    return nonzero_.contains(index) ? rows_[nonzero_.rank(index)] : zeros;
  }

  [[nodiscard]] bool has_loose_in(std::size_t index) const {
    const auto place = first_from(loose_, index * row_size);
    return place != loose_.end() && place->offset / row_size == index;
  }

  [[nodiscard]] const LooseByte* loose(Offset offset) const {
    const auto place = first_from(loose_, offset);
    return place != loose_.end() && place->offset == offset ? &*place : nullptr;
  }

  [[nodiscard]] std::uint32_t known_bits(Offset offset, Width width) const override {
    if (offset >= extended_config_size) return 0;
    if (has_row(offset / row_size)) return all_ones(width);
    return gather(offset, width, &LooseByte::known).value_or(0);
  }

  [[nodiscard]] Unreadable why_unreadable(Offset offset) const override {
    const std::string what = "cannot read config space at offset " + hex(offset) + ": ";
    if (offset >= extended_config_size)
      return {address(), offset, ERANGE, what + "it ends at 1000"};
    const std::size_t rows = present_.size();
    std::string cause = "the dump lacks row " + hex(offset / row_size * row_size, 2);
    if (rows == 0) {
      cause = loose(offset) != nullptr ? "lspci's text gives only some of its bits"
                                       : "lspci's text does not give it";
    } else if (present_.rank(rows) == rows) {
      cause = "the dump has only the first " + std::to_string(rows * row_size) + " bytes";
    }
    return {address(), offset, ENODATA,
            what + cause + ". For all of it, run 'lspci -xxxx' or 'pciekit snapshot' as root"};
  }

 private:
  template <class Bytes>
  static auto first_from(Bytes& bytes, Offset offset) -> decltype(bytes.begin()) {
    return std::partition_point(bytes.begin(), bytes.end(),
                                [&](const LooseByte& byte) { return byte.offset < offset; });
  }

  [[nodiscard]] std::optional<std::uint32_t> gather(Offset offset, Width width,
                                                    std::uint8_t LooseByte::* part) const {
    std::uint32_t word = 0;
    auto byte = first_from(loose_, offset);
    for (Offset index = 0; index < bytes_in(width); ++index, ++byte) {
      if (byte == loose_.end() || byte->offset != offset + index) return std::nullopt;
      word |= std::uint32_t{*byte.*part} << 8 * index;
    }
    return word;
  }

  std::optional<std::uint32_t> do_load(Offset offset, Width width) override {
    if (offset >= extended_config_size) return std::nullopt;
    if (!has_row(offset / row_size)) return gather(offset, width, &LooseByte::value);
    const auto dword = std::span(row(offset / row_size)).subspan(offset % row_size / 4 * 4);
    return load_little_endian(dword.first<4>()) >> offset % 4 * 8 & all_ones(width);
  }

  std::size_t do_read(Offset offset, std::span<std::uint8_t> bytes) override {
    std::size_t done = 0;
    while (offset % row_size == 0 && done + row_size <= bytes.size() &&
           offset + done < extended_config_size && has_row((offset + done) / row_size)) {
      std::memcpy(&bytes[done], row((offset + done) / row_size).data(), row_size);
      done += row_size;
    }
    return done + Space::do_read(offset + done, bytes.subspan(done));
  }

  void do_store(Offset offset, Width /*width*/, std::uint32_t /*value*/) override {
    throw WriteFailed(address(), offset, EROFS, "cannot write config space: a dump is read-only");
  }

  RowSet present_;
  RowSet nonzero_;
  std::vector<Row> rows_;
  std::vector<LooseByte> loose_;
};

}  // namespace pciekit::detail
