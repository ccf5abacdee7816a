// Text in columns.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pciekit/core/address.hpp>
#include <pciekit/core/text.hpp>
#include <pciekit/report/output.hpp>

namespace pciekit::report {

/// Its text is made printable, so it may come from anywhere and takes a column a byte.
struct Cell {
  // NOLINTBEGIN(google-explicit-constructor): a row is written as a list of texts.
  Cell(std::string_view content, Style look = Style::plain)
      : text(printable(content)), style(look) {}
  Cell(const std::string& content, Style look = Style::plain)
      : Cell(std::string_view(content), look) {}
  Cell(const char* content, Style look = Style::plain) : Cell(std::string_view(content), look) {}
  Cell(Address address, Style look = Style::plain) : Cell(to_string(address), look) {}
  // NOLINTEND(google-explicit-constructor)

  std::string text;
  Style style;
};

class Table {
 public:
  Table() = default;
  Table(std::initializer_list<std::string_view> headings) {
    std::vector<Cell> row;
    for (const std::string_view heading : headings) row.emplace_back(heading, Style::heading);
    add(std::move(row));
  }

  void add(std::vector<Cell> row) {
    while (!row.empty() && row.back().text.empty()) row.pop_back();
    widths_.resize(std::max(widths_.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths_[i] = std::max(widths_[i], row[i].text.size());
    }
    rows_.push_back(std::move(row));
  }

  /// Two spaces part the columns, and no line ends in one.
  void write(Output& out, std::string_view indent = "") const {
    for (const auto& row : rows_) {
      if (!row.empty()) out.write(indent);
      for (std::size_t i = 0; i < row.size(); ++i) {
        if (i > 0) out.write(std::string(widths_[i - 1] - row[i - 1].text.size() + 2, ' '));
        out.write(row[i].style, row[i].text);
      }
      out.write("\n");
    }
  }

 private:
  std::vector<std::vector<Cell>> rows_;
  std::vector<std::size_t> widths_;
};

}  // namespace pciekit::report
