// The bytes behind simulated registers.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include <pciekit/core/space.hpp>

namespace pciekit::sim {

/// Plain storage that starts as zeros. Pages exist once written, so a BAR may be of any size.
class Memory final : public Space {
 public:
  Memory(Address address, Offset size) : Space(address), size_(size) {}

  [[nodiscard]] Offset size() const { return size_; }

 private:
  static constexpr Offset page_size = 0x200;

  std::optional<std::uint32_t> do_load(Offset offset, Width width) override {
    if (offset >= size_) return std::nullopt;
    const auto page = pages_.find(offset / page_size);
    if (page == pages_.end()) return 0;
    return load_little_endian(std::span(page->second).subspan(offset % page_size, bytes_in(width)));
  }

  void do_store(Offset offset, Width width, std::uint32_t value) override {
    if (offset >= size_) {
      throw WriteFailed(address(), offset, EFBIG,
                        "cannot write offset " + hex(offset) + ": the space ends at " + hex(size_));
    }
    auto& page = pages_[offset / page_size];
    store_little_endian(std::span(page).subspan(offset % page_size, bytes_in(width)), value);
  }

  Offset size_;
  std::map<Offset, std::array<std::uint8_t, page_size>> pages_;
};

}  // namespace pciekit::sim
