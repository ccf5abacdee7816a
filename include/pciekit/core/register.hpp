// Declaring a register, and holding its value.
//
//   PCIEKIT_REGISTER(DeviceControl, Express, 0x08, std::uint16_t) {
//     PCIEKIT_FIELD(relaxed_ordering, 4, 4, rw, bool, .init = 1);
//     PCIEKIT_FIELD(initiate_flr, 15, 15, trigger, bool);
//   };
//
// Where the layout depends on the device, the body also defines any of these. `block` is a view of
// the register's block, and `index` is the element of an array.
//
//   static bool exists(const auto& block);                    or (block, index)
//   static unsigned elements(const auto& block);              the length of an array
//   static Offset locate(const auto& block, unsigned index);  its offset in the block
//   static std::uint32_t implemented_bits(const auto& block); the others are wired to a value
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include <pciekit/core/block.hpp>
#include <pciekit/core/error.hpp>
#include <pciekit/core/field.hpp>

namespace pciekit {

struct RegisterOptions {
  unsigned count = 1;                ///< The length of an array of fixed size.
  Offset stride = 0;                 ///< Bytes from one element to the next; 0 packs them.
  Reset reset_by = Reset::function;  ///< The mildest reset that affects its fields.
  bool restore = true;               ///< False where a write is a command, and not a setting.
  Confidence confidence = Confidence::specification;
  std::string_view name = "";  ///< By default the type's name, less the block's, in snake case.
};

/// The bits of a register, by how a write treats them.
struct Masks {
  std::uint32_t read_only = 0;
  std::uint32_t read_write = 0;
  std::uint32_t write_to_clear = 0;
  std::uint32_t never_written_back = 0;  ///< RW1C, trigger, write-only and RsvdZ bits.
  std::uint32_t declared = 0;
  bool overlap = false;

  constexpr void add(std::uint32_t bits, Access access) {
    overlap = overlap || (declared & bits) != 0;
    declared |= bits;
    if (access == Access::ro) read_only |= bits;
    if (access == Access::rw) read_write |= bits;
    if (access == Access::rw1c) write_to_clear |= bits;
    if (access != Access::ro && access != Access::rw && access != Access::rsvdp) {
      never_written_back |= bits;
    }
  }
};

namespace detail {

/// Members are in CamelCase, which leaves every lower-case name free for a field.
template <class R, class B, Offset At, class W>
struct RegisterBase {
  static_assert(std::same_as<W, std::uint8_t> || std::same_as<W, std::uint16_t> ||
                    std::same_as<W, std::uint32_t>,
                "pciekit: a register is a std::uint8_t, std::uint16_t or std::uint32_t");
  static_assert(At % sizeof(W) == 0, "pciekit: a register is aligned to its width");
  using Self = R;
  using Block = B;
  using Word = W;
  using Position = std::integral_constant<Offset, At>;
};

struct RegisterDeclaration {
  std::string_view type_name;
  std::string_view block_name;
  RegisterOptions options;
};

template <unsigned N>
struct Bit {};

template <unsigned... N>
using Bits = std::integer_sequence<unsigned, N...>;

template <class R, unsigned... N>
constexpr std::uint32_t probe_fields(Bits<N...> /*all*/) {
  return ((requires { R::pciekit_field(Bit<N>{}); } ? 1U << N : 0U) | ...);
}

constexpr unsigned nth_set_bit(std::uint32_t bits, unsigned skipped) {
  for (; skipped > 0; --skipped) bits &= bits - 1;
  return static_cast<unsigned>(std::countr_zero(bits));
}

/// A field is found by its lowest bit. Reflection expands packs of these, with no template of its
/// own for each field, because a catalog's compile time is mostly spent here.
template <class R>
struct LowestBits {
  static constexpr std::uint32_t found =
      probe_fields<R>(std::make_integer_sequence<unsigned, sizeof(typename R::Word) * 8>{});
  template <unsigned... I>
  static Bits<nth_set_bit(found, I)...> list(Bits<I...>);
  using Type = decltype(list(std::make_integer_sequence<unsigned, std::popcount(found)>{}));
};

template <class R, unsigned Low>
using FieldAt = std::remove_reference_t<decltype(R::pciekit_field(Bit<Low>{}))>;

template <class R, unsigned... Low>
constexpr Masks gather_masks(Bits<Low...> /*fields*/) {
  Masks masks;
  (masks.add(FieldAt<R, Low>::mask, FieldAt<R, Low>::access), ...);
  return masks;
}

template <class R>
constexpr Masks checked_masks() {
  constexpr Masks masks = gather_masks<R>(typename LowestBits<R>::Type{});
  static_assert(!masks.overlap, "pciekit: two fields of this register overlap");
  // An undeclared bit is written back, which would clear it if it were one more status bit.
  static_assert(
      masks.write_to_clear == 0 || std::popcount(masks.declared) == sizeof(typename R::Word) * 8,
      "pciekit: a register with an RW1C bit must declare every bit");
  return masks;
}

/// The assignments of one call, taken together.
template <class First, class... Rest>
struct Fields {
  using Register = typename First::Register;
  static_assert((std::same_as<Register, typename Rest::Register> && ...),
                "pciekit: these fields belong to different registers");
  static constexpr std::uint32_t mask = (First::mask | ... | Rest::mask);
  static_assert(std::popcount(mask) ==
                        (std::popcount(First::mask) + ... + std::popcount(Rest::mask)) ||
                    !(std::same_as<Register, typename Rest::Register> && ...),
                "pciekit: a field is named twice");
};

}  // namespace detail

template <class R>
inline constexpr Masks masks_of = detail::checked_masks<R>();

template <class R>
inline constexpr RegisterOptions options_of = pciekit_declaration(detail::Tag<R>{}).options;

/// The content of a register, apart from any device.
template <class R>
struct Value {
  using Word = typename R::Word;
  Word raw = 0;

  template <class F>
  constexpr typename F::Type operator[](const F& /*field*/) const {
    static_assert(std::same_as<typename F::Register, R>,
                  "pciekit: this field belongs to another register");
    static_assert(F::access != Access::wo, "pciekit: this field is write-only");
    return F::decode(raw);
  }

  /// A copy with the given fields replaced.
  template <class... F>
  [[nodiscard]] constexpr Value with(Assignment<F>... assignments) const {
    using Named = detail::Fields<F...>;
    static_assert(std::same_as<typename Named::Register, R>,
                  "pciekit: this field belongs to another register");
    return {static_cast<Word>((raw & ~Named::mask) | (assignments.bits | ...))};
  }

  friend constexpr bool operator==(Value, Value) = default;
};

}  // namespace pciekit

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.

/// Declares the struct `Name` for the register at `offset` in `Block`, in the namespace of `Block`.
/// Further arguments are designated initialisers of `RegisterOptions`.
#define PCIEKIT_REGISTER(Name, Block, offset, Word, ...)                                    \
  struct Name;                                                                              \
  [[maybe_unused]] constexpr ::pciekit::detail::RegisterDeclaration pciekit_declaration(    \
      ::pciekit::detail::Tag<Name>) {                                                       \
    return {#Name, #Block, {__VA_ARGS__}};                                                  \
  }                                                                                         \
  [[maybe_unused]] constexpr PCIEKIT_DETAIL_REGISTERS(Block)::With<Name> pciekit_registers( \
      ::pciekit::detail::Tag<Block>,                                                        \
      ::pciekit::detail::NextRank<PCIEKIT_DETAIL_REGISTERS(Block)>::Type) {                 \
    return {};                                                                              \
  }                                                                                         \
  struct Name : ::pciekit::detail::RegisterBase<Name, Block, offset, Word>

#define PCIEKIT_DETAIL_REGISTERS(Block) \
  decltype(pciekit_registers(::pciekit::detail::Tag<Block>{}, ::pciekit::detail::TopRank{}))

/// Declares the field `name` in a register's body. `access` is an enumerator of `Access`; `Type` is
/// `bool`, `unsigned`, `Hex`, `Aligned` or an enumeration. Further arguments are designated
/// initialisers of `FieldOptions`.
#define PCIEKIT_FIELD(name, high, low, access, Type, ...)                                        \
  static constexpr ::pciekit::Field<Self, high, low, ::pciekit::Access::access, Type> name{      \
      #name, {__VA_ARGS__}};                                                                     \
  [[maybe_unused]] static constexpr decltype(name)& pciekit_field(::pciekit::detail::Bit<low>) { \
    return name;                                                                                 \
  }                                                                                              \
  static_assert(high < sizeof(Word) * 8, "pciekit: this field lies outside its register")

/// Declares reserved bits, as `rsvdp` or `rsvdz`.
#define PCIEKIT_RESERVED(high, low, access) \
  PCIEKIT_FIELD(reserved_##low, high, low, access, ::pciekit::Hex)

// NOLINTEND(bugprone-macro-parentheses)
