// The bus of mapped device memory.
#pragma once

#include <bit>
#include <cstdint>

#include <pciekit/core/error.hpp>

namespace pciekit {

/// Plain volatile loads and stores with no bounds check, so that typed access compiles to what one
/// would write by hand. Devices are little-endian.
class MmioBus {
 public:
  explicit MmioBus(volatile void* base) : base_(static_cast<volatile std::uint8_t*>(base)) {}

  template <class Word>
  [[nodiscard]] Word load(Offset offset) const {
    return device_order<Word>(*reinterpret_cast<volatile Word*>(base_ + offset));
  }

  template <class Word>
  void store(Offset offset, Word value) const {
    *reinterpret_cast<volatile Word*>(base_ + offset) = device_order<Word>(value);
  }

 private:
  template <class Word>
  static constexpr Word device_order(Word word) {
    if constexpr (std::endian::native == std::endian::little || sizeof(Word) == 1) {
      return word;
    } else if constexpr (sizeof(Word) == 2) {
      return __builtin_bswap16(word);
    } else {
      return __builtin_bswap32(word);
    }
  }

  volatile std::uint8_t* base_;
};

}  // namespace pciekit
