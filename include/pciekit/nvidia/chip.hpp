// NVIDIA's chips, their families, and the PCI device IDs that they use.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include <pciekit/core/field.hpp>
#include <pciekit/core/text.hpp>
#include <pciekit/pci/identity.hpp>

namespace pciekit::nvidia {

/// The chip ID of `Boot42`: architecture × 16 + implementation.
enum class Chip : std::uint16_t {
  // clang-format off
  tu102 = 0x162, tu104 = 0x164, tu106 = 0x166, tu117 = 0x167, tu116 = 0x168,
  ga100 = 0x170, ga102 = 0x172, ga103 = 0x173, ga104 = 0x174, ga106 = 0x176, ga107 = 0x177,
  gh100 = 0x180,
  ad102 = 0x192, ad103 = 0x193, ad104 = 0x194, ad106 = 0x196, ad107 = 0x197,
  gb100 = 0x1a0, gb102 = 0x1a2, gb110 = 0x1a3, gb112 = 0x1a4, gb10b = 0x1ab,
  gb202 = 0x1b2, gb203 = 0x1b3, gb205 = 0x1b5, gb206 = 0x1b6, gb207 = 0x1b7,
  gb20b = 0x1bb, gb20c = 0x1bc,
  // clang-format on
};

/// Chips with the same registers. Of an `other` chip only the identity is declared.
enum class Family : std::uint8_t { other, tu10x, ga100, ga10x, gh100, ad10x, gb10x, gb20x };
constexpr std::string_view to_string(Family family) {
  return label(family, {"other", "TU10x", "GA100", "GA10x", "GH100", "AD10x", "GB10x", "GB20x"});
}

struct ChipInfo {
  Chip chip;
  std::string_view name;
  Family family;
  /// The range of its PCI device IDs; empty for a chip that is part of a processor.
  std::uint16_t first_device = 1;
  std::uint16_t last_device = 0;
  /// Of that range. An inferred one is the entries of pci.ids, rounded to a block of 128.
  Confidence confidence = Confidence::inferred;
};

inline constexpr auto chips = std::to_array<ChipInfo>({
    {Chip::tu102, "TU102", Family::tu10x, 0x1e00, 0x1e7f},
    {Chip::tu104, "TU104", Family::tu10x, 0x1e80, 0x1eff},
    {Chip::tu106, "TU106", Family::tu10x, 0x1f00, 0x1f7f},
    {Chip::tu117, "TU117", Family::tu10x, 0x1f80, 0x1fff},
    {Chip::tu116, "TU116", Family::tu10x, 0x2180, 0x21ff},
    {Chip::ga100, "GA100", Family::ga100, 0x2080, 0x20ff},
    {Chip::ga102, "GA102", Family::ga10x, 0x2200, 0x227f},
    {Chip::ga103, "GA103", Family::ga10x, 0x2400, 0x247f},
    {Chip::ga104, "GA104", Family::ga10x, 0x2480, 0x24ff},
    {Chip::ga106, "GA106", Family::ga10x, 0x2500, 0x257f},
    {Chip::ga107, "GA107", Family::ga10x, 0x2580, 0x25ff},
    {Chip::gh100, "GH100", Family::gh100, 0x22f0, 0x237f, Confidence::vendor_published},
    {Chip::ad102, "AD102", Family::ad10x, 0x2680, 0x26ff},
    {Chip::ad103, "AD103", Family::ad10x, 0x2700, 0x277f},
    {Chip::ad104, "AD104", Family::ad10x, 0x2780, 0x27ff},
    {Chip::ad106, "AD106", Family::ad10x, 0x2800, 0x287f},
    {Chip::ad107, "AD107", Family::ad10x, 0x2880, 0x28ff},
    {Chip::gb100, "GB100", Family::gb10x, 0x2900, 0x297f, Confidence::vendor_published},
    {Chip::gb102, "GB102", Family::gb10x, 0x2980, 0x29ff, Confidence::vendor_published},
    {Chip::gb110, "GB110", Family::gb10x, 0x3180, 0x31ff, Confidence::vendor_published},
    {Chip::gb112, "GB112", Family::gb10x, 0x3200, 0x327f, Confidence::vendor_published},
    {Chip::gb202, "GB202", Family::gb20x, 0x2b80, 0x2bff, Confidence::vendor_published},
    {Chip::gb203, "GB203", Family::gb20x, 0x2c00, 0x2c7f, Confidence::vendor_published},
    {Chip::gb205, "GB205", Family::gb20x, 0x2f00, 0x2f7f, Confidence::vendor_published},
    {Chip::gb206, "GB206", Family::gb20x, 0x2d00, 0x2d7f, Confidence::vendor_published},
    {Chip::gb207, "GB207", Family::gb20x, 0x2d80, 0x2dff, Confidence::vendor_published},
    {Chip::gb10b, "GB10B", Family::other},
    {Chip::gb20b, "GB20B", Family::other},
    {Chip::gb20c, "GB20C", Family::other},
});

/// Null for a chip that is not in the table.
constexpr const ChipInfo* find_chip(Chip chip) {
  for (const ChipInfo& info : chips) {
    if (info.chip == chip) return &info;
  }
  return nullptr;
}

/// The class of a card that can drive a display.
inline constexpr std::uint16_t vga_class = 0x0300;

constexpr bool is_gpu(Identity identity) {
  return identity.vendor == vendors::nvidia && role_of(identity) == Role::gpu;
}

/// The chip that a function's IDs suggest, or null. `Boot42` has the last word.
constexpr const ChipInfo* find_chip(Identity identity) {
  if (!is_gpu(identity)) return nullptr;
  for (const ChipInfo& info : chips) {
    if (info.first_device <= identity.device && identity.device <= info.last_device) return &info;
  }
  return nullptr;
}

/// Of a `Chip` or an `Identity`.
constexpr Family family_of(const auto& chip) {
  const ChipInfo* info = find_chip(chip);
  return info != nullptr ? info->family : Family::other;
}

/// `GA102`, or `chip 140` for one that is not in the table.
inline std::string to_string(Chip chip) {
  const ChipInfo* info = find_chip(chip);
  return info != nullptr ? std::string(info->name) : "chip " + hex(static_cast<unsigned>(chip));
}

}  // namespace pciekit::nvidia
