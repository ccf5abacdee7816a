// Numbers to and from text, and text from outside made safe to print.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

namespace pciekit {

/// Lower-case hexadecimal with no prefix, padded with zeros to at least `digits`.
inline std::string hex(std::uint64_t value, std::size_t digits = 1) {
  std::array<char, 16> buffer{};
  const char* end = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value, 16).ptr;
  const auto length = static_cast<std::size_t>(end - buffer.data());
  std::string text(digits > length ? digits - length : 0, '0');
  text.append(buffer.data(), length);
  return text;
}

/// The number that the whole of `text` spells, with no prefix or space, if it fits `T`.
template <std::integral T>
std::optional<T> parse_number(std::string_view text, int base = 10) {
  T value{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

/// As `parse_number` in base 16, after an optional `0x`.
template <std::unsigned_integral T>
std::optional<T> parse_hex(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  return parse_number<T>(text, 16);
}

/// `text` without the white space at its ends.
constexpr std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

/// `text` with its ASCII letters in lower case.
inline std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lowered;
}

/// Removes the text up to and including the first `separator` from `rest`, and returns it
/// without the separator.
constexpr std::string_view take_until(std::string_view& rest, char separator) {
  const auto piece = rest.substr(0, rest.find(separator));
  rest.remove_prefix(piece.size() < rest.size() ? piece.size() + 1 : piece.size());
  return piece;
}

/// `text` with each byte outside printable ASCII spelled `\xNN`, so that what a file or a device
/// supplied cannot steer a terminal.
inline std::string printable(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    if (letter >= ' ' && letter <= '~') {
      safe += letter;
    } else {
      safe += "\\x" + hex(static_cast<unsigned char>(letter), 2);
    }
  }
  return safe;
}

/// Outside text as a message cites it: printable, in quotes, and cut if long.
inline std::string cited(std::string_view text) {
  constexpr std::size_t longest = 80;
  return "'" + printable(text.substr(0, longest)) + (text.size() > longest ? "...'" : "'");
}

}  // namespace pciekit
