// Any block of registers as text or JSON, from its declaration alone.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <pciekit/core/reflect.hpp>
#include <pciekit/pci/decode.hpp>
#include <pciekit/report/json_writer.hpp>
#include <pciekit/report/output.hpp>

namespace pciekit::report {

/// Appends `+`, `-`, `12`, `0x1f`, `256 bytes` or `reserved (7)`.
inline void append_value(std::string& text, const FieldInfo& field, std::uint32_t value) {
  const std::size_t before = text.size();
  switch (field.notation) {
    case Notation::flag:
      text += value != 0 ? '+' : '-';
      break;
    case Notation::decimal:
      text += std::to_string(value);
      break;
    case Notation::hex:
      text += "0x";
      text += hex(value);
      break;
    case Notation::labelled:
      field.append_label(text, value);
      if (text.size() == before) text += "reserved (" + std::to_string(value) + ')';
  }
}

struct TextOptions {
  std::string_view indent = "";
  bool clear_flags = true;  ///< Whether to name the flags that are clear.
  std::size_t columns = 100;
};

namespace detail {

/// Whether its one field would only repeat its value.
inline bool is_bare_number(const RegisterInfo& info) {
  if (info.fields.size() != 1) return false;
  const FieldInfo& field = info.fields.front();
  return field.name == "value" && field.notation == Notation::hex &&
         field.mask == all_ones(info.width) && field.confidence == info.confidence;
}

/// The fields of one register, wrapped to the width of the page.
class FieldLines {
 public:
  FieldLines(Output& out, const TextOptions& options, std::size_t column)
      : out_(&out), options_(&options), column_(column) {}

  void add(const FieldInfo& field, std::uint32_t value, Confidence already_said) {
    const bool flag = field.notation == Notation::flag;
    if (flag && value == 0 && !options_->clear_flags) return;
    std::string_view rest = value != 0 ? "+" : "-";
    if (!flag || field.confidence != already_said) {
      text_ = flag ? "" : "=";
      append_value(text_, field, value);
      if (field.confidence != already_said)
        text_ += fmt::format(" [{}]", to_string(field.confidence));
      rest = text_;
    }
    separate(field.name.size() + rest.size());
    const Style style = flag && value == 0 ? Style::dim : Style::plain;
    out_->write(style, field.name);
    out_->write(style, rest);
    comma_due_ = !flag;
  }

 private:
  void separate(std::size_t next) {
    constexpr std::string_view hanging = "     ";
    if (comma_due_) out_->write(",");
    column_ += (comma_due_ ? 2 : 1) + next;
    if (column_ >= options_->columns) {
      out_->write("\n");
      out_->write(options_->indent);
      out_->write(hanging);
      column_ = options_->indent.size() + hanging.size() + 1 + next;
    }
    out_->write(" ");
  }

  Output* out_;
  const TextOptions* options_;
  std::size_t column_;
  bool comma_due_ = false;
  std::string text_;
};

}  // namespace detail

/// `176 control = 001d: source_validation+ translation_blocking- ...`, and how well the
/// declaration is attested where that is not by a specification.
inline void write_register(Output& out, const DecodedRegister& decoded,
                           const TextOptions& options = {}) {
  const RegisterInfo& info = *decoded.info;
  const std::size_t start = out.size();
  out.write(options.indent);
  out.write_hex(decoded.offset, 3);
  out.write(" ");
  info.is_array ? out.write(name_of(decoded)) : out.write(info.name);
  if (info.confidence != Confidence::specification) out.print(" [{}]", to_string(info.confidence));
  if (!decoded.word) return out.write(Style::unknown, " unreadable"), out.write("\n");
  out.write(" = ");
  decoded.whole() ? out.write_hex(*decoded.word, 2 * bytes_in(info.width)) : out.write("?");
  if (decoded.whole() && detail::is_bare_number(info)) return out.write("\n");
  out.write(":");
  detail::FieldLines lines(out, options, out.size() - start);
  for (const FieldInfo& field : info.fields) {
    const auto value = decoded[field];
    if (value && has_value(field)) lines.add(field, *value, info.confidence);
  }
  out.write("\n");
}

inline void write_registers(Output& out, const DecodedBlock& block,
                            const TextOptions& options = {}) {
  for (const DecodedRegister& each : block.registers) write_register(out, each, options);
}

namespace detail {

/// An object with the text of each wanted field, unless there are none.
void write_field_texts(JsonWriter& json, std::string_view key, const RegisterInfo& info,
                       const auto& wanted, const auto& text_of) {
  if (std::ranges::none_of(info.fields, wanted)) return;
  json.object(key, [&] {
    for (const FieldInfo& field : info.fields) {
      if (wanted(field)) json.plain_key(field.name).value(text_of(field));
    }
  });
}

inline void write_fields(JsonWriter& json, const DecodedRegister& decoded) {
  const RegisterInfo& info = *decoded.info;
  json.plain_key("fields").object([&] {
    for (const FieldInfo& field : info.fields) {
      if (!has_value(field)) continue;
      json.plain_key(field.name);
      const auto value = decoded[field];
      value&& field.notation == Notation::flag ? json.value(*value != 0) : json.value(value);
    }
  });
  write_field_texts(
      json, "labels", info,
      [&](const FieldInfo& field) {
        return field.notation == Notation::labelled && has_value(field) && decoded[field];
      },
      [&](const FieldInfo& field) {
        std::string label;
        append_value(label, field, *decoded[field]);
        return label;
      });
  write_field_texts(
      json, "confidence", info,
      [](const FieldInfo& field) {
        return field.confidence != Confidence::specification && has_value(field);
      },
      [](const FieldInfo& field) { return to_string(field.confidence); });
}

}  // namespace detail

/// An object with a member for each register: its `offset`, `value` (null if unreadable) and
/// `fields`, and where any field has them, `labels` and `confidence`.
inline void write_registers(JsonWriter& json, const DecodedBlock& block) {
  json.object([&] {
    for (const DecodedRegister& each : block.registers) {
      each.info->is_array ? json.key(name_of(each)) : json.key(each.info->name);
      json.object([&] {
        json.plain_key("offset").value(each.offset);
        json.plain_key("value").value(each.whole() ? each.word : std::nullopt);
        if (each.word) detail::write_fields(json, each);
      });
    }
  });
}

/// The block that a view is of, as text: one of pciekit's, or a user's own.
template <class Block, class B>
std::string to_text(const View<Block, B>& view, Offset end = Offset{1} << 31) {
  Output out;
  write_registers(out, decode_block(block_info<Block>, view.bus().space(), view.base(), end));
  return std::string(out.text());
}

}  // namespace pciekit::report
