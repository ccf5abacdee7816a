// What lspci -v, -vv or -vvv prints of one function, turned back into registers.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pciekit/backend/decoded/bars.hpp>
#include <pciekit/backend/decoded/capability_names.hpp>
#include <pciekit/backend/decoded/vocabulary.hpp>
#include <pciekit/backend/dump/contents.hpp>
#include <pciekit/pci/caps/vf_resizable_bar.hpp>

namespace pciekit::detail::decoded {

/// A list ends only where the text shows that nothing was cut from it: "has no ACS" must never
/// come of a short paste.
class Section {
 public:
  /// `lines` follow the title, each clean and with a newline. `followed` says that lspci's next
  /// output came after them. Without `registers`, only what the OS knew is read. Throws `BadLine`.
  Section(Address address, const Title& title, std::string_view lines, bool followed,
          bool registers)
      : config(address), title_(title), registers_(registers) {
    const unsigned blanks_at_the_end = lines.starts_with('\n') ? 2 : 1;  // Double-spaced, or not.
    for (unsigned blanks = 0; !lines.empty();) {
      const std::string_view line = take_until(lines, '\n');
      blanks = line.empty() ? blanks + 1 : 0;
      if (blanks == blanks_at_the_end) close();
      if (!line.empty()) read_line(line);
    }
    if (followed) close();
    if (auto sizes = regions_.resource_attribute()) {
      attributes.emplace_back(attribute::resource, std::move(*sizes));
    }
    if (!registers_) return;
    end_block();
    put_header();
  }

  StoredConfig config;
  std::vector<std::pair<std::string_view, std::string>> attributes;
  bool verbose = false;   ///< It has the lines that lspci prints of every function.
  bool complete = false;  ///< Its end was seen.
  bool has_express = false;
  bool has_extended = false;
  std::optional<Offset> sr_iov;

 private:
  struct Entry {
    Offset offset;
    bool extended;
    std::optional<std::uint16_t> number;
    std::optional<std::uint32_t> version;
  };

  void read_line(std::string_view line) {
    std::string_view rest = line;
    const std::string_view first = take_word(rest);
    if (first == "Capabilities:") return begin_capability(rest);
    if (first == "Kernel") {
      note(attribute::driver, after(rest, "driver in use:"));
      return close();
    }
    cut_ = cut_ || shows_a_cut(first, line);
    if (verbose && registers_ && (line.starts_with("Control: I/O") || contains(line, " devsel"))) {
      throw BadLine("another function's text follows that of " + to_string(config.address()) +
                    " with no title such as '3b:00.0 ...' between them");
    }
    if (!in_capabilities_) read_header_line(first, line);
    if (!registers_) return;
    const auto labelled = [&](const Paragraph& each) { return each.label == first; };
    const auto next = std::find_if(paragraphs_.begin(), paragraphs_.end(), labelled);
    if (next != paragraphs_.end()) {
      end_paragraph();
      paragraph_ = &*next;
    } else if (is_label(first)) {
      end_paragraph();
    }
    text_.append(text_.empty() && !resizable_ ? "" : " ").append(line);
  }

  /// An ellipsis, grep's `--`, a warning of lspci's that landed inside a line, or ACS registers
  /// whose capability line is gone.
  [[nodiscard]] bool shows_a_cut(std::string_view first, std::string_view line) const {
    return line.find_first_not_of(".-[]()<> ") == std::string_view::npos ||
           contains(first, "snip") || contains(line.substr(1), "pcilib: ") ||
           ((first == "ACSCap:" || first == "ACSCtl:") &&
            paragraphs_.data() != acs_paragraphs.data());
  }

  /// Such as `LnkSta2:`, and unlike `Timeout:`, with which a wrapped line may start.
  static bool is_label(std::string_view word) {
    const auto capital = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
    return word.ends_with(':') && std::count_if(word.begin(), word.end(), capital) > 1 &&
           !word.starts_with("AtomicOps") && word != "VFs:" && word != "ID:";
  }

  void read_header_line(std::string_view first, std::string_view line) {
    if (first == "Region") regions_.add(after(line, "Region "));
    if (first == "NUMA") note(attribute::numa_node, after(line, "node:"));
    if (first == "IOMMU") note(attribute::iommu_group, after(line, "group:"));
    if (first == "Flags:") {
      note(attribute::numa_node, after(line, "NUMA node "));
      note(attribute::iommu_group, after(line, "IOMMU group "));
      verbose = verbose || contains(line, "devsel");
    }
    if (first == "Control:" || contains(line, "Control: I/O")) has_control_ = true;
    if (first == "Status:" && has_control_) verbose = true;
    if (first == "Bus:") has_buses_ = true;
    if (line == "!!! Unknown header type 7f") dead_ = verbose = true;
  }

  void note(std::string_view name, std::string_view text) {
    std::string_view value = take_word(text);
    if (value.ends_with(',')) value.remove_suffix(1);
    if (!value.empty()) attributes.emplace_back(name, value);
  }

  void close() { complete = complete || (verbose && !cut_); }

  /// `[170 v1] Access Control Services`, or `<access denied>`.
  void begin_capability(std::string_view text) {
    if (!in_capabilities_) header_complete_ = !cut_;
    in_capabilities_ = true;
    complete = false;
    if (!registers_ || !verbose) return;
    end_paragraph();
    const auto offset = text.starts_with('[') ? syntax::hexadecimal(text.substr(1)) : std::nullopt;
    if (!offset || *offset >= extended_config_size || *offset % 4 != 0 || !contains(text, "]")) {
      paragraphs_ = {};
      cut_ = true;
      return;
    }
    const bool extended = *offset >= standard_config_size;
    const auto version = syntax::decimal(after(take_until(text, ']'), " v"));
    const std::string_view name = trimmed(text);
    if (!cut_) link_to(extended && !has_extended ? 0 : *offset);
    cut_ = false;
    has_extended = has_extended || extended;
    entry_ = {*offset, extended, capability_number(name, extended), version};
    // Virtual Channel has a second ID, for a function with the multi-function kind too.
    has_mfvc_ = has_mfvc_ || name.starts_with("Multi-Function Virtual");
    if (has_mfvc_ && name.starts_with("Virtual Channel")) entry_->number = 0x09;
    const CapabilityId id{entry_->number.value_or(0), extended};
    paragraphs_ = paragraphs_of(id);
    resizable_ = id == ResizableBar::id || id == VfResizableBar::id;
    if (id == SrIov::id) sr_iov = *offset;
    if (id == Express::id) put_express_type(name);
    if (id == Acs::id && misread_acs()) paragraphs_ = paragraphs_.first(1);
  }

  /// On these chipsets' root ports lspci prints another register for ACS control.
  [[nodiscard]] bool misread_acs() const {
    return !title_.device && title_.vendor == vendors::intel &&
           (contains(title_.name, "100 Series") || contains(title_.name, "200 Series") ||
            contains(title_.name, "Sunrise Point"));
  }

  /// Completes the link word of the entry before, or the header's pointer.
  void link_to(Offset next) {
    if (!entry_) {
      first_ = next;
    } else if (entry_->number && entry_->extended) {
      put(config, entry_->offset, ExtendedLink::id, entry_->number);
      put(config, entry_->offset, ExtendedLink::version, entry_->version);
      put(config, entry_->offset, ExtendedLink::next, static_cast<std::uint32_t>(next / 4));
    } else if (entry_->number) {
      put(config, entry_->offset, StandardLink::id, entry_->number);
      put(config, entry_->offset, StandardLink::next, static_cast<std::uint32_t>(next / 4));
    }
  }

  /// `Express (v2) Downstream Port (Slot+), MSI 00`.
  void put_express_type(std::string_view name) {
    static constexpr auto types = std::to_array<std::pair<std::string_view, PortType>>({
        {"Legacy Endpoint", PortType::legacy_endpoint},
        {"Root Port", PortType::root_port},
        {"Upstream Port", PortType::upstream_port},
        {"Downstream Port", PortType::downstream_port},
        {"to PCI-Express Bridge", PortType::pci_to_express_bridge},
        {"PCI/PCI-X Bridge", PortType::express_to_pci_bridge},
        {"Integrated Endpoint", PortType::integrated_endpoint},
        {"Event Collector", PortType::event_collector},
        {"Endpoint", PortType::endpoint},
    });
    has_express = true;
    const auto* type = std::find_if(types.begin(), types.end(),
                                    [&](const auto& each) { return contains(name, each.first); });
    if (type == types.end()) return;
    const Offset base = entry_->offset;
    put(config, base, ExpressCapabilities::port_type, static_cast<std::uint32_t>(type->second));
    put(config, base, ExpressCapabilities::version, syntax::decimal(after(name, "(v")));
    put(config, base, ExpressCapabilities::slot_implemented, syntax::flag(after(name, "(Slot")));
  }

  void end_paragraph() {
    const Offset base = entry_ ? entry_->offset : 0;
    if (paragraph_ != nullptr) read_paragraph(*paragraph_, text_, base, config);
    if (resizable_) read_resizable_bars(text_, base, config);
    paragraph_ = nullptr;
    resizable_ = false;
    text_.clear();
  }

  void end_block() {
    end_paragraph();
    if (complete) link_to(0);
    if (!in_capabilities_) header_complete_ = complete;
  }

  void put_header() {
    const auto kind = title_.device_class;
    put(config, 0, ClassCode::revision, title_.revision);
    if (verbose) put(config, 0, ClassCode::programming_interface, title_.programming_interface);
    if (kind) put(config, 0, ClassCode::base_class, *kind >> 8);
    if (kind) put(config, 0, ClassCode::sub_class, *kind & 0xff);
    if (dead_) {
      put_bits(config, presence_dword, 4, ~0U, ~0U);
      return put(config, 0, Place::whole<HeaderType>(), 0xff);
    }
    const bool bridge_class =
        role_of({.class_code = std::uint32_t{kind.value_or(0)} << 8}) == Role::bridge;
    if (!has_buses_ && (!verbose || (bridge_class && !header_complete_))) return;
    const HeaderLayout layout = !has_buses_      ? HeaderLayout::endpoint
                                : kind == 0x0607 ? HeaderLayout::cardbus
                                                 : HeaderLayout::bridge;
    put(config, 0, HeaderType::layout, static_cast<std::uint32_t>(layout));
    if (!verbose) return;
    if (in_capabilities_ || complete) {
      put(config, 0, Status::capabilities_list, in_capabilities_);
      put(config, 0, Command::io_space, std::nullopt);
    }
    if (in_capabilities_ && first_) {
      put_bits(config, capabilities_pointer(layout), 1, static_cast<std::uint32_t>(*first_),
               CapabilitiesPointer::first.mask);
    }
    if (has_control_ && header_complete_ && layout != HeaderLayout::cardbus) {
      regions_.put_registers(config, bar_count(layout));
    }
  }

  Title title_;
  bool registers_;
  bool has_control_ = false;
  bool has_buses_ = false;
  bool has_mfvc_ = false;
  bool dead_ = false;
  bool in_capabilities_ = false;
  bool header_complete_ = false;
  bool cut_ = false;  ///< An ellipsis or the like came after the last capability.
  Regions regions_;
  std::optional<Offset> first_;
  std::optional<Entry> entry_;
  std::span<const Paragraph> paragraphs_ = header_paragraphs;
  const Paragraph* paragraph_ = nullptr;
  bool resizable_ = false;
  std::string text_;  ///< The paragraph so far, on one line.
};

}  // namespace pciekit::detail::decoded
