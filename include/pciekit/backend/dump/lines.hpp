// The lines of a dump: undoing what mail, chat and terminals do to them, and reading rows of hex.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include <pciekit/backend/dump/contents.hpp>
#include <pciekit/core/address.hpp>

namespace pciekit::detail {

/// A hex digit's value. Any other byte has bits above the eighth.
inline constexpr auto hex_digits = [] {
  std::array<std::uint16_t, 256> table{};
  table.fill(0x100);
  for (std::uint16_t digit = 0; digit < 10; ++digit) table['0' + digit] = digit;
  for (std::uint16_t digit = 10; digit < 16; ++digit) {
    table['a' + digit - 10U] = table['A' + digit - 10U] = digit;
  }
  return table;
}();

constexpr unsigned hex_digit(char letter) { return hex_digits[static_cast<std::uint8_t>(letter)]; }

constexpr bool is_hex(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char letter) { return hex_digit(letter) < 16; });
}

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Removes the first word from `rest`, with the blanks around it.
constexpr std::string_view take_word(std::string_view& rest) {
  const auto skip = [&](bool blank) {
    std::size_t length = 0;
    while (length < rest.size() && (rest[length] == ' ' || rest[length] == '\t') == blank) ++length;
    const std::string_view skipped = rest.substr(0, length);
    rest.remove_prefix(length);
    return skipped;
  };
  skip(true);
  const std::string_view word = skip(false);
  skip(true);
  return word;
}

/// The length of the escape sequence, a colour or a window title say, that starts `text`.
constexpr std::size_t escape_length(std::string_view text) {
  if (text.starts_with("\x1b]")) {
    const std::size_t end = text.find_first_of("\a\x1b", 1);
    return end == std::string_view::npos ? text.size() : end + (text[end] == '\a' ? 1 : 0);
  }
  const char lowest_final = text.starts_with("\x1b[") ? '@' : '0';
  std::size_t length = lowest_final == '@' ? 2 : 1;
  while (length < text.size() && text[length] >= ' ' && text[length] < lowest_final) ++length;
  return std::min(length + 1, text.size());
}

/// `line` with plain spaces for typographic ones, and without invisible marks and escapes.
inline void make_plain(std::string_view line, std::string& plain) {
  struct Replacement {
    std::string_view from;
    std::string_view to;
  };
  static constexpr std::array<Replacement, 7> replacements{{
      {"\xef\xbb\xbf", ""},   // Byte order mark.
      {"\xe2\x80\x8b", ""},   // Zero-width space.
      {"\xc2\xa0", " "},      // No-break space,
      {"\xe2\x80\xaf", " "},  // its narrow form,
      {"\xe2\x80\x87", " "},  // its form for figures,
      {"\xa0", " "},          // and in Latin-1.
      {"\xe2\x80\xa6", "..."},
  }};
  plain.clear();
  while (!line.empty()) {
    const auto* match = std::find_if(replacements.begin(), replacements.end(),
                                     [&](const auto& each) { return line.starts_with(each.from); });
    if (match != replacements.end()) {
      plain += match->to;
      line.remove_prefix(match->from.size());
    } else if (line.front() == '\x1b') {
      line.remove_prefix(escape_length(line));
    } else {
      plain += line.front();
      line.remove_prefix(1);
    }
  }
}

/// Removes a line from `rest`, and returns it without its indentation, quoting and ending. The
/// result may lie in `scratch`.
inline std::string_view take_clean_line(std::string_view& rest, std::string& scratch) {
  std::string_view line = rest.substr(0, dump_limit::line + 1);
  line = line.substr(0, line.find('\n'));
  line = line.substr(0, line.find('\r'));
  if (line.size() > dump_limit::line) {
    throw BadLine("the line is longer than the limit of " + std::to_string(dump_limit::line) +
                  " bytes");
  }
  rest.remove_prefix(line.size());
  // A terminal's log of a file with CRLF has two CRs.
  const std::size_t ending = rest.starts_with("\r\r\n") ? 3 : rest.starts_with("\r\n") ? 2 : 1;
  rest.remove_prefix(std::min(ending, rest.size()));

  std::uint8_t unusual = 0;
  for (const char letter : line) {
    unusual |= static_cast<std::uint8_t>(letter == '\x1b' ? 0x80 : letter);
  }
  if (unusual >= 0x80) {
    make_plain(line, scratch);
    line = scratch;
  }
  // A code fence must not pass for the blank line with which lspci ends a function.
  if (line.ends_with("```") && line.find_first_not_of("`> \t") == std::string_view::npos)
    return "```";
  const auto padding = [](char letter) {
    return static_cast<std::uint8_t>(letter) <= ' ' || letter == '`';
  };
  while (!line.empty() && (padding(line.front()) || line.front() == '>' || line.front() == '|')) {
    line.remove_prefix(1);
  }
  while (!line.empty() && padding(line.back())) line.remove_suffix(1);
  return line;
}

struct NumberedRow {
  std::size_t index = 0;
  Row bytes{};
};

/// Whether every third byte of a row's 48 is a space, judged eight bytes at a time.
inline bool has_separators(const char* cells) {
  using Words = std::array<std::uint64_t, 3 * row_size / 8>;
  static constexpr Words masks = [] {
    std::array<std::uint8_t, sizeof(Words)> bytes{};
    for (std::size_t at = 0; at < bytes.size(); at += 3) bytes[at] = 0xff;
    return std::bit_cast<Words>(bytes);
  }();
  constexpr std::uint64_t spaces = 0x2020'2020'2020'2020;
  std::uint64_t others = 0;
#pragma GCC unroll 6
  for (std::size_t index = 0; index < masks.size(); ++index) {
    std::uint64_t word = 0;
    std::memcpy(&word, cells + 8 * index, 8);
    others |= (word ^ spaces) & masks[index];
  }
  return others == 0;
}

/// Reads a row spelled just as lspci spells it from the start of `text`, and returns its length; or
/// 0. Nearly all of a large dump passes through here and nowhere else.
inline std::size_t read_exact_row(std::string_view text, NumberedRow& row) {
  constexpr std::string_view zeros = " 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00";
  if (text.size() < 3) return 0;
  const std::size_t label = text[2] == ':' ? 3 : 4;
  if (text.size() < label + zeros.size() || text[label - 1] != ':' || text[label - 2] != '0') {
    return 0;
  }
  row.index = label == 3 ? hex_digit(text[0]) : hex_digit(text[0]) << 4 | hex_digit(text[1]);
  const char* cell = text.data() + label;
  std::size_t faults = row.index;
  if (std::memcmp(cell, zeros.data(), zeros.size()) == 0) {
    row.bytes = {};
  } else {
    if (!has_separators(cell)) return 0;
#pragma GCC unroll 4  // Any more, and GCC builds a vector of the bytes at twice the cost.
    for (std::uint8_t& byte : row.bytes) {
      const unsigned value = hex_digit(cell[1]) << 4 | hex_digit(cell[2]);
      faults |= value;
      byte = static_cast<std::uint8_t>(value);
      cell += 3;
    }
  }
  return faults > 0xff ? 0 : label + zeros.size();
}

/// The index of the row that a label such as `1a0:` names. Throws `BadLine`.
inline std::size_t row_index(std::string_view label) {
  const auto offset = parse_number<std::uint32_t>(label.substr(0, label.size() - 1), 16);
  if (!offset || *offset >= extended_config_size || *offset % row_size != 0) {
    throw BadLine("a row cannot start at " + cited(label) +
                  ": offsets are multiples of 10, up to ff0");
  }
  return *offset / row_size;
}

/// The row on a clean line, or nothing if the line is not meant for one. Throws `BadLine`.
inline std::optional<NumberedRow> read_row(std::string_view line) {
  NumberedRow row;
  if (line.empty() || hex_digit(line.front()) > 15) return std::nullopt;
  if (read_exact_row(line, row) == line.size()) return row;
  const std::string_view label = take_word(line);
  if (label.size() < 3 || !label.ends_with(':') || !is_hex(label.substr(0, label.size() - 1))) {
    return std::nullopt;
  }
  std::size_t words = 0;
  std::size_t bytes = 0;
  std::string_view fault;
  for (; !line.empty(); ++words) {
    const std::string_view word = take_word(line);
    if (word.size() == 2 && is_hex(word)) {
      row.bytes[bytes++ % row_size] = *parse_number<std::uint8_t>(word, 16);
    } else if (fault.empty()) {
      fault = word;
    }
  }
  // Prose can start with such a word too: "add: ...", "10: ...".
  const bool row_like = bytes * 2 >= words || (words == 1 && is_hex(fault));
  if (!row_like || (!label.ends_with("0:") && bytes < 4)) return std::nullopt;
  row.index = row_index(label);
  const std::string name = "row " + hex(row.index * row_size, 2);
  if (!fault.empty()) throw BadLine(name + " has " + cited(fault) + " where a byte belongs");
  if (bytes != row_size) {
    throw BadLine(name + (bytes < row_size ? " is cut" : " is too long") + ": it has " +
                  std::to_string(bytes) + " bytes, not 16");
  }
  return row;
}

/// The function that the first word of a line names, if it has the shape of an address. Throws
/// `BadLine` if no function can be told from it.
inline std::optional<Address> read_title_address(std::string_view word) {
  const std::string_view first = word.substr(0, word.find('/'));
  const std::size_t size = first.size();
  if (size < 7 || first[size - 2] != '.' || first[size - 5] != ':' ||
      first.find_first_not_of("0123456789abcdefABCDEF:.") != std::string_view::npos) {
    return std::nullopt;
  }
  const auto top = Address::parse(first);
  if (!top) throw BadLine(cited(first) + " is not a PCI address");
  if (size == word.size()) return top;
  // `lspci -PP` gives the path from the root bus, and the domain only at its start.
  auto last = Address::parse(word.substr(word.rfind('/') + 1));
  if (!last) throw BadLine(cited(word) + " lacks a bus number. Run lspci without -P");
  last->domain = top->domain;
  return last;
}

}  // namespace pciekit::detail
