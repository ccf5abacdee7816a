// A run of bits in a register: its type, who may write it, and what resets it.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace pciekit {

/// The specification's register attributes (PCIe Base 7.4).
enum class Access : std::uint8_t {
  ro,       ///< Read-only, or set by hardware or firmware at start-up.
  rw,       ///< Read-write.
  rw1c,     ///< Status that a written 1 clears. Only `clear` writes 1 to it.
  trigger,  ///< A written 1 starts an action, so it is never written back.
  wo,       ///< Write-only: what it reads is meaningless, so it is never written back.
  rsvdp,    ///< Reserved: write back what was read. Undeclared bits count as this.
  rsvdz,    ///< Reserved: write zeros.
};

/// The kinds of reset, mildest first. Each does all that the milder ones do.
enum class Reset : std::uint8_t {
  function,      ///< Function Level Reset.
  conventional,  ///< Hot or warm reset, as at a reboot.
  power,         ///< Loss of power: the only one that clears sticky fields.
};

/// How well a declaration is attested, best first.
enum class Confidence : std::uint8_t {
  specification,
  vendor_published,
  community_reported,
  inferred,
};

/// A field type: a number best read in hexadecimal, such as an ID or a bit map.
struct Hex {};
/// A field type: an address or offset whose low bits lie outside the field. It is not shifted.
struct Aligned {};

/// What a field may say of itself. Where it is silent, its register's option holds.
struct FieldOptions {
  std::uint32_t init = 0;                        ///< The field's bits after a reset.
  std::optional<Reset> reset_by = std::nullopt;  ///< The mildest reset that affects it.
  std::optional<bool> restore = std::nullopt;    ///< Whether to put it back after a reset.
  std::optional<Confidence> confidence = std::nullopt;
};

/// The label of an enumerator in a table that starts at 0, or nothing for a reserved value.
/// A field type gets names and units through a `to_string` of its own, usually made of this.
template <class Enum>
constexpr std::string_view label(Enum value, std::initializer_list<std::string_view> labels) {
  const auto index = static_cast<std::size_t>(value);
  return index < labels.size() ? *(labels.begin() + index) : std::string_view{};
}

constexpr std::string_view to_string(Access access) {
  return label(access, {"ro", "rw", "rw1c", "trigger", "wo", "rsvdp", "rsvdz"});
}

constexpr std::string_view to_string(Reset reset) {
  return label(reset, {"function", "conventional", "power"});
}

constexpr std::string_view to_string(Confidence confidence) {
  return label(confidence, {"specification", "vendor-published", "community-reported", "inferred"});
}

namespace detail {

template <class T>
struct Representation {
  using Type = T;
};
template <>
struct Representation<Hex> {
  using Type = std::uint32_t;
};
template <>
struct Representation<Aligned> {
  using Type = std::uint32_t;
};

[[noreturn, gnu::cold]] inline void throw_does_not_fit(std::string_view field,
                                                       std::uint64_t value) {
  throw std::out_of_range(std::to_string(value) + " does not fit the field " + std::string(field));
}

}  // namespace detail

/// A value for the field `F`, already at its place in the register.
template <class F>
struct Assignment {
  std::uint32_t bits;
};

/// Bits `High` to `Low` of the register `R`. `PCIEKIT_FIELD` declares one.
template <class R, unsigned High, unsigned Low, Access A, class T>
struct Field {
  static_assert(Low <= High && High < 32, "pciekit: a field is declared high bit first");
  static_assert(!std::same_as<T, bool> || High == Low, "pciekit: a bool field has one bit");

  using Register = R;
  using Declared = T;
  using Type = typename detail::Representation<T>::Type;

  static constexpr unsigned high = High;
  static constexpr unsigned low = Low;
  static constexpr Access access = A;
  static constexpr unsigned shift = std::same_as<T, Aligned> ? 0 : Low;
  static constexpr std::uint32_t mask = (0xffffffffU >> (31 - High)) & (0xffffffffU << Low);

  std::string_view name;
  FieldOptions options;

  static constexpr Type decode(std::uint32_t word) {
    return static_cast<Type>((word & mask) >> shift);
  }

  /// Pairs the field with a value. Throws `std::out_of_range` rather than drop any of its bits.
  constexpr Assignment<Field> operator()(Type value) const {
    const auto number = static_cast<std::uint64_t>(value);
    if ((number & ~std::uint64_t{mask >> shift}) != 0) detail::throw_does_not_fit(name, number);
    return {static_cast<std::uint32_t>(number) << shift};
  }
};

}  // namespace pciekit
