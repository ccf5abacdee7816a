// Reads a dump as it streams past, keeping only what it says.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include <pciekit/backend/decoded/decoder.hpp>
#include <pciekit/backend/dump/contents.hpp>
#include <pciekit/backend/dump/lines.hpp>
#include <pciekit/backend/dump/snapshot_format.hpp>

namespace pciekit::detail {

class DumpReader {
 public:
  explicit DumpReader(std::string_view name) : name_(name) {}

  /// Takes whole lines. Only the last of the dump may lack its ending. Throws `InputError`.
  void feed(std::string_view text) {
    const bool last_line_ends = text.ends_with('\n') || text.ends_with('\r');
    try {
      for (take_exact_rows(text); !text.empty(); take_exact_rows(text)) {
        ++line_;
        other_text_ += text.size();
        const std::string_view line = take_clean_line(text, scratch_);
        other_text_ -= text.size();
        // Text that was cut within an indent must not seem to end in a blank line.
        if (!line.empty() || !text.empty() || last_line_ends) read_line(line);
      }
    } catch (const BadLine& fault) {
      throw InputError(name_, line_, fault.what());
    }
  }

  DumpContents finish() && {
    end_attribute();
    end_function(false);
    if (inside_snapshot_) {
      throw InputError(name_, line_, "the snapshot is cut short: it has no '#pciekit end' line");
    }
    if (saw_config_ || decoder_.saw_config()) {
      decoder_.finish(contents_);
      return std::move(contents_);
    }
    throw InputError(
        printable(name_) + ": " +
        (titles_ != 0 ? "it names functions, but has no config space of any"
                      : "there is no PCI function in it") +
        ". Expected the output of 'lspci -xxxx', 'lspci -vvv' or 'pciekit snapshot', "
        "unfiltered, or a binary config file. That of pdsh or clush is for 'pciekit fleet'");
  }

 private:
  void take_exact_rows(std::string_view& text) {
    if (function_ == nullptr) return;
    NumberedRow row;
    while (std::size_t length = read_exact_row(text, row)) {
      if (length < text.size() && text[length] == '\r') ++length;
      if (length == text.size() || text[length] != '\n') return;
      text.remove_prefix(length + 1);
      ++line_;
      add_row(row);
    }
  }

  void read_line(std::string_view line) {
    if (other_text_ > dump_limit::other_text) {
      throw BadLine("the limit of " + std::to_string(dump_limit::other_text) +
                    " bytes has passed without a function or a row");
    }
    if (line.starts_with('#')) return read_snapshot_line(line);
    if (const auto row = read_row(line)) return add_row(*row);
    std::string_view rest = line;
    const auto address = !line.empty() && hex_digit(line.front()) < 16
                             ? read_title_address(take_word(rest))
                             : std::nullopt;
    if (address) return begin_function(*address, rest);
    if (function_ != nullptr) details_.append(line) += '\n';
  }

  void add_row(const NumberedRow& row) {
    other_text_ = 0;
    if (function_ == nullptr || image_.present.contains(row.index)) check_repeated(row);
    image_.set(row.index, row.bytes);
    has_rows_ = true;
  }

  [[gnu::noinline]] void check_repeated(const NumberedRow& row) const {
    const std::string name = "row " + hex(row.index * row_size, 2);
    if (function_ == nullptr || (row.index == 0 && has_rows_)) {
      throw BadLine(name + " belongs to no function: a line such as '3b:00.0 ...' must come first");
    }
    if (image_.get(row.index) != row.bytes) {
      throw BadLine(name + " of " + to_string(function_->bytes.address()) +
                    " was given before, with other bytes. Keep one dump of each function");
    }
  }

  void begin_function(Address address, std::string_view title) {
    end_attribute();
    end_function();
    function_ =
        &contents_.functions.try_emplace(contents_.functions.end(), address, address)->second;
    if (++titles_ > dump_limit::functions) {
      throw BadLine("there are more functions than the limit of " +
                    std::to_string(dump_limit::functions));
    }
    function_->bytes.copy_to(image_);
    title_ = title;
    title_line_ = line_;
    details_.clear();
    other_text_ = 0;
    has_rows_ = false;
    from_snapshot_ = inside_snapshot_;
  }

  void end_function(bool followed = true) {
    if (function_ == nullptr) return;
    function_->bytes.assign(image_);
    saw_config_ = saw_config_ || has_rows_ || from_snapshot_;
    try {
      // Prose can start with an address too.
      if (!from_snapshot_ && !decoder_.add(*function_, title_, details_, followed) &&
          function_->bytes.empty()) {
        contents_.functions.erase(function_->bytes.address());
      }
    } catch (const BadLine& fault) {
      throw InputError(name_, title_line_, fault.what());
    }
    function_ = nullptr;
  }

  void read_snapshot_line(std::string_view line) {
    const auto skip = [&](std::string_view keyword) {
      const bool found = line.starts_with(keyword);
      if (found) line.remove_prefix(keyword.size());
      return found;
    };
    if (attribute_.owner != nullptr && skip(snapshot::continuation)) {
      return snapshot::append_unescaped(attribute_.value, line);
    }
    end_attribute();
    if (skip(snapshot::attribute_line)) {
      begin_attribute(current_function().attributes, line);
    } else if (skip(snapshot::partial)) {
      snapshot::read_partial_row(line, current_function().bytes);
    } else if (skip(snapshot::machine)) {
      begin_attribute(contents_.attributes, line);
    } else if (skip(snapshot::start)) {
      snapshot::require_readable(line);
      end_function();
      inside_snapshot_ = saw_config_ = true;
    } else if (line == snapshot::end) {
      end_function();
      inside_snapshot_ = false;
    }
  }

  DumpFunction& current_function() {
    if (function_ == nullptr) throw BadLine("the line belongs to no function");
    from_snapshot_ = true;
    return *function_;
  }

  void begin_attribute(StoredAttributes& owner, std::string_view text) {
    if (!contains(text, "=")) throw BadLine("expected NAME=VALUE, not " + cited(text));
    if (owner.size() >= dump_limit::attributes) {
      throw BadLine("there are more attributes than the limit of " +
                    std::to_string(dump_limit::attributes));
    }
    attribute_ = {&owner, line_, std::string(take_until(text, '=')), {}};
    snapshot::append_unescaped(attribute_.value, text);
  }

  void end_attribute() {
    StoredAttributes* owner = std::exchange(attribute_.owner, nullptr);
    if (owner == nullptr || owner->add(attribute_.name, std::move(attribute_.value))) return;
    throw InputError(name_, attribute_.line,
                     cited(attribute_.name) +
                         " was given before, with another value. Keep one snapshot in a file");
  }

  struct OpenAttribute {
    StoredAttributes* owner = nullptr;
    std::size_t line = 0;
    std::string name;
    std::string value;
  };

  std::string name_;
  DumpContents contents_;
  std::size_t line_ = 0;
  std::size_t other_text_ = 0;
  std::string scratch_;
  std::size_t titles_ = 0;
  bool saw_config_ = false;
  bool inside_snapshot_ = false;
  OpenAttribute attribute_;
  decoded::Decoder decoder_;

  // The function whose title came last.
  DumpFunction* function_ = nullptr;
  std::string title_;
  std::size_t title_line_ = 0;
  std::string details_;  ///< Its lines that are not rows.
  RowImage image_;
  bool has_rows_ = false;
  bool from_snapshot_ = false;  ///< Even if it was copied out of one.
};

}  // namespace pciekit::detail
