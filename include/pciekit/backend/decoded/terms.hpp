// From lspci's words for fields, such as `ReqRedir+` and `Width x16`, back to bits.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>

#include <pciekit/backend/decoded/title.hpp>
#include <pciekit/backend/dump/stored_config.hpp>
#include <pciekit/core/field.hpp>

namespace pciekit::detail::decoded {

/// Where a field lies in its block.
struct Place {
  template <class R, unsigned High, unsigned Low, Access A, class T>
  // NOLINTNEXTLINE(google-explicit-constructor): tables name fields.
  constexpr Place(const Field<R, High, Low, A, T>& field)
      : offset(R::Position::value), size(sizeof(typename R::Word)), mask(field.mask) {}
  constexpr Place(Offset first, Offset bytes, std::uint32_t bits)
      : offset(first), size(bytes), mask(bits) {}

  template <class R>
  static constexpr Place whole() {
    return {R::Position::value, sizeof(typename R::Word), all_ones(width_of<typename R::Word>)};
  }

  [[nodiscard]] constexpr std::uint32_t encode(std::uint32_t value) const {
    return value << std::countr_zero(mask) & mask;
  }

  Offset offset;
  Offset size;
  std::uint32_t mask;
};

/// Makes the register readable, and records those of its bits that `known` has.
inline void put_bits(StoredConfig& config, Offset offset, Offset size, std::uint32_t bits,
                     std::uint32_t known) {
  for (Offset index = 0; index < size && offset + index < extended_config_size; ++index) {
    // Where malformed capabilities overlap, the first stands.
    std::ignore = config.add({static_cast<std::uint16_t>(offset + index),
                              static_cast<std::uint8_t>(bits >> 8 * index),
                              static_cast<std::uint8_t>(known >> 8 * index)});
  }
}

/// Makes the field's register readable, and records the field if it has a value.
inline void put(StoredConfig& config, Offset base, Place place,
                std::optional<std::uint32_t> value) {
  put_bits(config, base + place.offset, place.size, place.encode(value.value_or(0)),
           value ? place.mask : 0);
}

/// Reads a field's value from the text that follows its words.
using Syntax = std::optional<std::uint32_t> (*)(std::string_view);

namespace syntax {

template <int Base>
std::optional<std::uint32_t> number(std::string_view text) {
  const auto* end =
      std::find_if(text.begin(), text.end(), [](char letter) { return hex_digit(letter) >= Base; });
  return parse_number<std::uint32_t>(std::string_view(text.begin(), end), Base);
}
inline constexpr Syntax decimal = number<10>;
inline constexpr Syntax hexadecimal = number<16>;

inline std::optional<std::uint32_t> flag(std::string_view text) {
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  return text.front() == '+' ? 1 : 0;
}

inline std::optional<std::uint32_t> payload(std::string_view text) {
  const std::uint32_t bytes = decimal(text).value_or(0);
  if (bytes < 128 || !std::has_single_bit(bytes)) return std::nullopt;
  return std::countr_zero(bytes / 128);
}

inline std::optional<std::uint32_t> speed(std::string_view text) {
  static constexpr auto names = std::to_array<Named>(
      {{"2.5GT/s", 1}, {"5GT/s", 2}, {"8GT/s", 3}, {"16GT/s", 4}, {"32GT/s", 5}, {"64GT/s", 6}});
  return by_prefix(names, text);
}

/// lspci prints both 0 and 1 as 2.5GT/s there.
inline std::optional<std::uint32_t> target_speed(std::string_view text) {
  return speed(text) == 1 ? std::nullopt : speed(text);
}

inline std::optional<std::uint32_t> aspm(std::string_view text) {
  static constexpr auto names = std::to_array<Named>(
      {{"not supported", 0}, {"Disabled", 0}, {"L0s L1", 3}, {"L0s", 1}, {"L1", 2}});
  return by_prefix(names, text);
}

}  // namespace syntax

struct Term {
  std::string_view words;
  Place place;
  Syntax read = syntax::flag;
};

/// The lines that start with `label`, up to the next label.
struct Paragraph {
  std::string_view label;
  std::span<const Term> terms;
  /// Without the first so many terms it was cut, or comes from an lspci too old to print what
  /// matters in it, and is dropped: their bits would pass for zeros.
  std::size_t essential;
  /// Likewise, text that it must have.
  std::string_view needs = {};
};

/// Records what `text` says of the block at `base`.
inline void read_paragraph(const Paragraph& paragraph, std::string_view text, Offset base,
                           StoredConfig& config) {
  if (!contains(text, paragraph.needs)) return;
  const auto terms = paragraph.terms;
  std::array<std::optional<std::uint32_t>, 32> values;
  std::size_t next = 0;  // Terms are listed much as lspci prints them, so this is usually it.
  for (take_word(text); !text.empty(); take_word(text)) {
    for (std::size_t tried = 0; tried < terms.size(); ++tried) {
      const std::size_t index = next + tried - (next + tried < terms.size() ? 0 : terms.size());
      const Term& term = terms[index];
      if (term.words.front() != text.front() || values.at(index) || !text.starts_with(term.words)) {
        continue;
      }
      values.at(index) = term.read(text.substr(term.words.size()));
      if (!values.at(index)) continue;
      next = index + 1;
      break;
    }
  }
  if (std::count(values.begin(), values.begin() + paragraph.essential, std::nullopt) != 0) return;
  std::uint32_t bits = 0;
  std::uint32_t known = 0;
  for (std::size_t index = 0; index < terms.size(); ++index) {
    const Place place = terms[index].place;
    if (values.at(index) && (known & place.mask) == 0) {
      bits |= place.encode(*values.at(index));
      known |= place.mask;
    }
    if (index + 1 < terms.size() && terms[index + 1].place.offset == place.offset) continue;
    if (known != 0) put_bits(config, base + place.offset, place.size, bits, known);
    bits = known = 0;
  }
}

}  // namespace pciekit::detail::decoded
