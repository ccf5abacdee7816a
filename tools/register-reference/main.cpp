// Prints docs/registers.md from the declarations.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pciekit/nvidia/config.hpp>
#include <pciekit/nvidia/families.hpp>
#include <pciekit/pci/header.hpp>
#include <pciekit/pci/standard_catalog.hpp>

using namespace pciekit;

namespace {

constexpr std::string_view introduction = R"(# Register reference

Generated from the declarations. To regenerate it, build the target `register-reference` and run
`build/register-reference > docs/registers.md`.

`get`, `set` and the JSON output name a field as `block.register.field`, such as
`acs.control.request_redirect`. In C++ that is `AcsControl::request_redirect`: each block's header in
`pci/caps/` has the types, and [declaring registers](declaring-registers.md) explains the access kinds.

| Mark | Meaning |
|---|---|
| `06.w` | Offset in hexadecimal, and width: `b`, `w` or `l` for 8, 16 or 32 bits |
| `~` after an offset | The device decides whether the register exists, or where |
| `[6]`, `[]` | An array of fixed length, or of one that the device decides |
| `name 7:5` | A field and its bits. Reserved bits are left out |
| F | It survives a Function Level Reset |
| S | It is sticky: only a loss of power resets it |
| N | It is not put back after a reset, because a write is a command or a transfer |
| *italics* | How well it is attested, where that is not by a specification |
)";

std::string attested(Confidence confidence, Confidence already_said) {
  return confidence == already_said ? "" : " *" + std::string(to_string(confidence)) + '*';
}

/// What a run of fields has in common: `rw S`.
std::string behaviour(const FieldInfo& field) {
  std::string text(to_string(field.access));
  if (field.access != Access::rw && field.access != Access::rw1c) return text;
  if (field.reset_by != Reset::function) text += field.reset_by == Reset::power ? " S" : " F";
  if (field.access == Access::rw && !field.restore) text += " N";
  return text;
}

std::string fields_of(const RegisterInfo& info) {
  std::vector<std::string> kinds;
  for (const FieldInfo& field : info.fields) {
    if (!field.reserved() && std::ranges::count(kinds, behaviour(field)) == 0)
      kinds.push_back(behaviour(field));
  }
  std::string text;
  for (const std::string& kind : kinds) {
    text += (text.empty() ? "**" : "; **") + kind + "**";
    std::string_view separator = " ";
    for (const FieldInfo& field : info.fields) {
      if (behaviour(field) != kind) continue;
      text.append(separator).append(field.name).append(" ").append(std::to_string(field.high));
      if (field.high != field.low) text += ':' + std::to_string(field.low);
      text += attested(field.confidence, info.confidence);
      separator = ", ";
    }
  }
  return text;
}

std::string row_of(const RegisterInfo& info) {
  std::string text = "| `" + hex(info.offset, 2) + '.' + "bw-l"[bytes_in(info.width) - 1];
  const bool fixed_length = info.count > 1;
  const bool optional = info.elements != nullptr && (fixed_length || !info.is_array);
  text += (optional || info.locate != nullptr ? "~` | `" : "` | `") + std::string(info.name);
  if (info.is_array) text += '[' + (fixed_length ? std::to_string(info.count) : "") + ']';
  return text + '`' + attested(info.confidence, Confidence::specification) + " | " +
         fields_of(info) + " |\n";
}

/// Lists each register once: a block that extends another refers to it.
class Reference {
 public:
  void chapter(std::string_view title) { text_.append("\n## ").append(title).append("\n"); }

  void block(const BlockInfo& block, const std::string& heading) {
    text_ += "\n### " + heading + '\n';
    std::string rows;
    std::string inherited;
    for (const RegisterInfo* info : block.registers) {
      if (std::ranges::count(listed_, info) == 0) {
        listed_.push_back(info);
        rows += row_of(*info);
      } else {
        inherited += (inherited.empty() ? "`" : ", `") + std::string(info->name) + '`';
      }
    }
    if (!inherited.empty()) text_ += "\nAs above: " + inherited + ".\n";
    if (!rows.empty()) text_ += "\n| Offset | Register | Fields |\n|---|---|---|\n" + rows;
  }

  template <class... Blocks>
  void blocks() {
    (block(block_info<Blocks>, heading_of(block_info<Blocks>)), ...);
  }

  void capabilities(std::span<const CapabilityInfo> entries) {
    std::vector sorted(entries.begin(), entries.end());
    std::ranges::stable_sort(sorted, {}, [](const CapabilityInfo& info) {
      return std::pair(info.id.extended, info.id.number);
    });
    for (const CapabilityInfo& info : sorted) {
      block(*info.block, heading_of(*info.block) + (info.id.extended ? " (extended ID " : " (ID ") +
                             hex(info.id.number, info.id.extended ? 4 : 2) + ')');
    }
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  static std::string heading_of(const BlockInfo& block) {
    return '`' + std::string(block.name) + "`: " + std::string(block.title);
  }

  std::string text_{introduction};
  std::vector<const RegisterInfo*> listed_;
};

}  // namespace

int main() {
  using namespace nvidia;
  Reference reference;
  reference.chapter("Headers");
  reference.blocks<Header, EndpointHeader, BridgeHeader, CardbusHeader>();
  reference.chapter("Capabilities");
  reference.capabilities(standard_catalog().entries());
  reference.chapter("Behind a BAR");
  reference.blocks<MsiXEntry>();
  reference.chapter("NVIDIA config space");
  reference.capabilities(Catalog().add<PeerApproval, FirewallDvsec>().entries());
  reference.block(block_info<Gh100Config>, "`nvidia_security`: GH100");
  reference.block(block_info<Gb20xConfig>, "`nvidia_security`: GB20x");
  reference.chapter("NVIDIA BAR 0");
  reference.blocks<OtherChip, Tu10x, Ga100, Ga10x, Gh100, Ad10x, Gb10x, Gb20x>();
  return std::fputs(reference.text().c_str(), stdout) >= 0 && std::fflush(stdout) == 0
             ? EXIT_SUCCESS
             : EXIT_FAILURE;
}
