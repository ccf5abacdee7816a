// Reads lspci-fields.txt, which says where lspci prints each field.
//
//   = ID TITLE                    lspci's title for an ID; four digits make it an extended one
//   [BLOCK...]                    the blocks to which the rules below apply
//   REGISTER... | PLACE... | ITEMS    a rule, continued on indented lines
//
// Each register pairs with a place: the start of a line, with `_` for a space, which stands for
// that line and those indented under it. `A>B` is B within A, and no place is the whole capability.
// `[#]` in a register and `#` in its place run over an array. `?` before a register lets it be
// absent where lspci prints the items.
//
// An item is `TEXT{field}` or `TEXT{field:form}`: the value follows TEXT, and an item that touches
// the one before it continues from there. The form is by default that of the field's type; else
// `d` or `x` for the base, `upper` for the upper dword of a hexadecimal number, `!` for an inverted
// flag, `bitN` for a flag that shows one bit, `+N` or `*N` for arithmetic, `/N` for a value that is
// the printed one's quotient, `^N` for N shifted left by the value, `by FIELD` for its product with
// a scale, or `A|B|C` for the text of each value.
#pragma once

#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pciekit/core/text.hpp>

namespace pciekit::test {

struct LspciItem {
  std::string text;
  bool continues;
  std::string field;
  std::string form;
};

struct LspciRule {
  std::string register_name;
  std::string place;
  bool may_be_absent;
  std::vector<LspciItem> items;
};

class LspciRules {
 public:
  std::map<std::string, std::string> titles;  ///< By ID.
  std::map<std::string, std::vector<LspciRule>, std::less<>> by_block;

  LspciRules() {
    std::ifstream file("tests/support/lspci-fields.txt");
    if (!file) throw std::runtime_error("run the tests in the project's folder");
    std::string entry;
    for (std::string line; std::getline(file, line);) {
      if (!line.starts_with(' ')) add(std::exchange(entry, ""));
      entry += line;
    }
    add(entry);
  }

 private:
  static std::vector<std::string> words(std::string_view text) {
    std::istringstream stream{std::string(text)};
    std::vector<std::string> all;
    for (std::string word; stream >> word;) all.push_back(word);
    return all;
  }

  static std::vector<LspciItem> items_in(std::string_view rest) {
    std::vector<LspciItem> items;
    while (!rest.empty()) {
      const std::string_view text = take_until(rest, '{');
      std::string_view form = take_until(rest, '}');
      const std::string_view field = take_until(form, ':');
      items.push_back({std::string(text.substr(std::min(text.find_first_not_of(' '), text.size()))),
                       !text.starts_with(' '), std::string(field), std::string(form)});
    }
    return items;
  }

  void add(std::string_view entry) {
    if (entry.empty() || entry.starts_with('#')) return;
    if (entry.starts_with('=')) {
      entry.remove_prefix(2);
      const std::string id(take_until(entry, ' '));
      titles[id] = entry;
    } else if (entry.starts_with('[')) {
      blocks_ = words(entry.substr(1, entry.size() - 2));
    } else {
      const auto registers = words(take_until(entry, '|'));
      const auto places = words(take_until(entry, '|'));
      for (std::size_t i = 0; i < registers.size(); ++i) {
        const bool optional = registers[i].starts_with('?');
        std::string place = places.empty() ? "" : places.at(i);
        std::ranges::replace(place, '_', ' ');
        for (const std::string& block : blocks_) {
          by_block[block].push_back(
              {registers[i].substr(optional ? 1 : 0), place, optional, items_in(entry)});
        }
      }
    }
  }

  std::vector<std::string> blocks_;
};

}  // namespace pciekit::test
