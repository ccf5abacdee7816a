// lspci's decoded text as part of a dump: each function's, then what only all of them show.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pciekit/backend/decoded/section.hpp>
#include <pciekit/backend/dump/contents.hpp>

namespace pciekit::detail::decoded {

class Decoder {
 public:
  /// Takes the text that came with `function`, whose rows it has by now. If it has any, they alone
  /// give its registers. False if the title was only prose. Throws `BadLine`.
  bool add(DumpFunction& function, std::string_view title_text, std::string_view lines,
           bool followed) {
    StoredConfig& config = function.bytes;
    const bool has_hex = config.has_rows();
    // A VF's IDs are in its title alone.
    const bool lacks_ids = !has_hex || config.try_load(0, Width::dword) == all_ones(Width::dword);
    if (!lacks_ids && trimmed(lines).empty()) return true;
    const auto title = read_title(title_text);
    Section section(config.address(), title.value_or(Title{}), lines, followed || has_hex,
                    !has_hex);
    if (!title && !section.verbose) return false;

    bool agrees = config.add_loose_bytes(section.config);
    for (auto& [name, value] : section.attributes) {
      saw_driver_ = saw_driver_ || name == attribute::driver;
      agrees = agrees && function.attributes.size() < dump_limit::attributes &&
               function.attributes.add(name, std::move(value));
    }
    if (!agrees) {
      throw BadLine(to_string(config.address()) +
                    " was described before, with other values. Keep one dump of each function");
    }
    saw_config_ = saw_config_ || section.verbose;
    saw_extended_ = saw_extended_ || section.has_extended;
    if (title && !has_hex)
      function.attributes.add(attribute::description, std::string(title->name));
    notes_.push_back({.function = &function,
                      .vendor = title ? title->vendor : std::nullopt,
                      .device = title ? title->device : std::nullopt,
                      .sr_iov = section.sr_iov,
                      .complete = section.complete,
                      .lists_no_extended = section.has_express && !section.has_extended});
    return true;
  }

  /// Whether any function had more than a title.
  [[nodiscard]] bool saw_config() const { return saw_config_; }

  void finish(DumpContents& contents) const {
    for (const Note& note : notes_) {
      if (note.sr_iov && !note.function->bytes.has_rows()) mark_vfs(note, contents);
    }
    for (const Note& note : notes_) {
      DumpFunction& function = *note.function;
      put_ids(note);
      // lspci is silent both on what a function lacks and on what it could not learn. Where it
      // learnt it of another function, silence is taken for the first.
      if (note.complete && saw_driver_) function.attributes.add(attribute::driver, "");
      if (function.bytes.has_rows()) continue;
      if (note.complete && note.lists_no_extended && saw_extended_) {
        put_bits(function.bytes, standard_config_size, 4, 0, 0);
      }
      if (function.bytes.loose(HeaderType::Position::value) != nullptr &&
          has_sibling(function.bytes.address(), contents)) {
        put(function.bytes, 0, HeaderType::multi_function, 1);
      }
    }
  }

 private:
  struct Note {
    DumpFunction* function;
    std::optional<std::uint16_t> vendor;
    std::optional<std::uint16_t> device;
    std::optional<Offset> sr_iov;
    bool complete;
    bool lists_no_extended;
  };

  static bool is_vf(const DumpFunction& function) {
    return function.attributes.get(attribute::physical_function).has_value();
  }

  static void mark_vfs(const Note& note, DumpContents& contents) {
    StoredConfig& config = note.function->bytes;
    const auto get = [&](Place field) {
      const auto word =
          config.try_load(*note.sr_iov + field.offset, static_cast<Width>(field.size));
      return (word.value_or(0) & field.mask) >> std::countr_zero(field.mask);
    };
    const Address pf = config.address();
    std::uint32_t id = pf.routing_id() + get(SrIovVfRouting::first_offset);
    for (auto left = get(SrIovControl::vf_enable) * get(SrIovNumVfs::count);
         left > 0 && id > pf.routing_id() && id <= 0xffff; --left) {
      const auto vf = contents.functions.find(
          Address::from_routing_id(pf.domain, static_cast<std::uint16_t>(id)));
      if (vf == contents.functions.end() || is_vf(vf->second)) return;
      vf->second.attributes.add(attribute::physical_function, to_string(pf));
      id += get(SrIovVfRouting::stride);
    }
  }

  static void put_ids(const Note& note) {
    DumpFunction& function = *note.function;
    StoredConfig& config = function.bytes;
    const bool dead = config.try_load(presence_dword, Width::dword) == all_ones(Width::dword);
    if (!config.has_rows()) {
      const bool hidden = dead || is_vf(function);
      put(config, 0, Identification::vendor, hidden ? 0xffff : note.vendor);
      put(config, 0, Identification::device, hidden ? 0xffff : note.device);
    }
    if (config.try_load(0, Width::dword) != all_ones(Width::dword)) return;
    if (note.vendor) function.attributes.add(attribute::vendor, "0x" + hex(*note.vendor, 4));
    if (note.device) function.attributes.add(attribute::device, "0x" + hex(*note.device, 4));
  }

  /// Function 0 has the Multi-Function bit if the system found another beside it.
  static bool has_sibling(Address address, const DumpContents& contents) {
    if (address.function != 0) return false;
    for (address.function = 1; address.function < 8; ++address.function) {
      const auto other = contents.functions.find(address);
      if (other != contents.functions.end() && !is_vf(other->second)) return true;
    }
    return false;
  }

  std::vector<Note> notes_;
  bool saw_config_ = false;
  bool saw_driver_ = false;
  bool saw_extended_ = false;
};

}  // namespace pciekit::detail::decoded
