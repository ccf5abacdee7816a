// Root Complex Link Declaration (PCIe Base 7.9.8).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct RootComplexLink : ExtendedCapability<0x0005> {
  static constexpr std::string_view name = "root_complex_link";
  static constexpr std::string_view title = "Root Complex Link Declaration";
};

enum class RootComplexElement : std::uint8_t { config_space, egress_port, internal_link };
constexpr std::string_view to_string(RootComplexElement element) {
  return label(element, {"config space", "egress port", "internal link"});
}

PCIEKIT_REGISTER(RootComplexLinkElement, RootComplexLink, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(kind, 3, 0, ro, RootComplexElement);
  PCIEKIT_FIELD(links, 15, 8, ro, unsigned);
  PCIEKIT_FIELD(component, 23, 16, ro, Hex);
  PCIEKIT_FIELD(port, 31, 24, ro, Hex);
};

PCIEKIT_REGISTER(RootComplexLinkDescription, RootComplexLink, 0x10, std::uint32_t, .stride = 16) {
  PCIEKIT_FIELD(valid, 0, 0, ro, bool);
  PCIEKIT_FIELD(config_space, 1, 1, ro, bool);
  PCIEKIT_FIELD(associate_rcrb, 2, 2, ro, bool);
  PCIEKIT_FIELD(target_component, 23, 16, ro, Hex);
  PCIEKIT_FIELD(target_port, 31, 24, ro, Hex);

  static unsigned elements(const auto& block) { return block.get(RootComplexLinkElement::links); }
};

PCIEKIT_REGISTER(RootComplexLinkAddress, RootComplexLink, 0x18, std::uint32_t, .stride = 16) {
  PCIEKIT_FIELD(value, 31, 0, ro, Hex);

  static unsigned elements(const auto& block) { return block.get(RootComplexLinkElement::links); }
};

PCIEKIT_REGISTER(RootComplexLinkAddressUpper, RootComplexLink, 0x1c, std::uint32_t, .stride = 16) {
  PCIEKIT_FIELD(value, 31, 0, ro, Hex);

  static unsigned elements(const auto& block) { return block.get(RootComplexLinkElement::links); }
};

}  // namespace pciekit
