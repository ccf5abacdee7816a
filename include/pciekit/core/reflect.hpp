// The declarations as tables, for decoding, look-up by name, saving state and simulation.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <pciekit/core/register.hpp>
#include <pciekit/core/space.hpp>
#include <pciekit/core/view.hpp>

namespace pciekit {

/// How a field's value is best shown.
enum class Notation : std::uint8_t { flag, decimal, hex, labelled };

struct FieldInfo {
  std::string_view name;
  std::uint8_t high;
  std::uint8_t low;
  std::uint8_t shift;  ///< `low`, or 0 for an `Aligned` field.
  Access access;
  Notation notation;
  Reset reset_by;
  bool restore;
  Confidence confidence;
  std::uint32_t mask;
  std::uint32_t init;  ///< Its bits after a reset, in place.
  /// For `Notation::labelled`: appends the name of a value, with its unit. Appends nothing for a
  /// reserved value.
  void (*append_label)(std::string& text, std::uint32_t value);

  [[nodiscard]] constexpr std::uint32_t value_in(std::uint32_t word) const {
    return (word & mask) >> shift;
  }
  [[nodiscard]] constexpr bool reserved() const {
    return access == Access::rsvdp || access == Access::rsvdz;
  }
};

/// Where a block lies, and which of its layouts it has there.
struct Site {
  Space* space;
  Offset base;
  std::uint32_t variant;
};

struct RegisterInfo {
  std::string_view name;
  Offset offset;  ///< As declared. `for_each_register` gives the real one.
  Offset stride;
  unsigned count;
  Width width;
  bool is_array;
  Confidence confidence;
  Masks masks;
  std::uint32_t init;                 ///< The whole word after a reset.
  std::span<const FieldInfo> fields;  ///< Lowest first, reserved ones included.
  // Each is null unless the declaration makes it depend on the device.
  unsigned (*elements)(Site);
  std::optional<Offset> (*locate)(Site, unsigned index);
  std::uint32_t (*implemented_bits)(Site);
};

struct BlockInfo {
  std::string_view name;
  std::string_view title;
  std::span<const RegisterInfo* const> registers;
  std::uint32_t (*variant)(Space&, Offset base);

  [[nodiscard]] Site site(Space& space, Offset base) const {
    return {&space, base, variant(space, base)};
  }
};

namespace detail {

/// `DeviceControl2` gives `device_control_2`, and `AcsControl` of `Acs` gives `control`.
class SnakeCase {
 public:
  explicit constexpr SnakeCase(RegisterDeclaration declaration) {
    auto name = declaration.type_name;
    const auto prefix = declaration.block_name.size();
    if (name.size() > prefix && name.starts_with(declaration.block_name) &&
        is_upper(name[prefix])) {
      name.remove_prefix(prefix);
    }
    for (std::size_t i = 0; i < name.size(); ++i) {
      const bool starts_number = is_digit(name[i]) && i > 0 && name[i - 1] >= 'a';
      if ((is_upper(name[i]) && i > 0) || starts_number) letters_.at(size_++) = '_';
      letters_.at(size_++) = is_upper(name[i]) ? static_cast<char>(name[i] - 'A' + 'a') : name[i];
    }
  }

  [[nodiscard]] constexpr std::string_view view() const { return {letters_.data(), size_}; }

 private:
  static constexpr bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
  static constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

  std::array<char, 64> letters_{};
  std::size_t size_ = 0;
};

template <class R>
inline constexpr SnakeCase snake_case_of{pciekit_declaration(Tag<R>{})};

template <class T>
void append_label(std::string& text, std::uint32_t value) {
  text += to_string(static_cast<T>(value));
}

template <class T>
constexpr FieldInfo describe_type() {
  FieldInfo info{};
  if constexpr (std::same_as<T, bool>) {
    info.notation = Notation::flag;
  } else if constexpr (std::same_as<T, Hex> || std::same_as<T, Aligned>) {
    info.notation = Notation::hex;
  } else if constexpr (std::is_enum_v<T> && requires(T value) { to_string(value); }) {
    info.notation = Notation::labelled;
    info.append_label = &append_label<T>;
  } else {
    info.notation = Notation::decimal;
  }
  return info;
}

/// The part of a `FieldInfo` that follows from the field's type.
template <class T>
inline constexpr FieldInfo type_info = describe_type<T>();

struct FieldLayout {
  std::string_view name;
  FieldOptions options;
  std::uint8_t high;
  std::uint8_t low;
  std::uint8_t shift;
  Access access;
  std::uint32_t mask;
};

constexpr FieldInfo describe_field(const FieldInfo& type, const FieldLayout& field,
                                   const RegisterOptions& defaults) {
  const FieldOptions& options = field.options;
  return {.name = field.name,
          .high = field.high,
          .low = field.low,
          .shift = field.shift,
          .access = field.access,
          .notation = type.notation,
          .reset_by = options.reset_by.value_or(defaults.reset_by),
          .restore = options.restore.value_or(defaults.restore),
          .confidence = options.confidence.value_or(defaults.confidence),
          .mask = field.mask,
          .init = options.init << field.shift & field.mask,
          .append_label = type.append_label};
}

template <class R, class = typename LowestBits<R>::Type>
struct FieldTable;
template <class R, unsigned... Low>
struct FieldTable<R, Bits<Low...>> {
  static constexpr std::array<FieldInfo, sizeof...(Low)> value{
      describe_field(type_info<typename FieldAt<R, Low>::Declared>,
                     {R::pciekit_field(Bit<Low>{}).name, R::pciekit_field(Bit<Low>{}).options,
                      FieldAt<R, Low>::high, Low, FieldAt<R, Low>::shift, FieldAt<R, Low>::access,
                      FieldAt<R, Low>::mask},
                     options_of<R>)...};
};

template <class Block>
View<Block, SpaceBus> view_at(Site site) {
  return {SpaceBus(*site.space), site.base, site.variant};
}

template <class R>
constexpr RegisterInfo describe_register() {
  using Block = typename R::Block;
  using Probe = const View<Block, SpaceBus>&;
  constexpr RegisterOptions options = options_of<R>;
  constexpr bool variable_length = requires(Probe block) { R::elements(block); };
  RegisterInfo info{.name = options.name.empty() ? snake_case_of<R>.view() : options.name,
                    .offset = R::Position::value,
                    .stride = options.stride != 0 ? options.stride : sizeof(typename R::Word),
                    .count = options.count,
                    .width = width_of<typename R::Word>,
                    .is_array = options.count > 1 || variable_length,
                    .confidence = options.confidence,
                    .masks = masks_of<R>,
                    .init = 0,
                    .fields = FieldTable<R>::value,
                    .elements = nullptr,
                    .locate = nullptr,
                    .implemented_bits = nullptr};
  for (const FieldInfo& field : info.fields) info.init |= field.init;
  if constexpr (variable_length || requires(Probe block) { R::exists(block); }) {
    info.elements = [](Site site) { return view_at<Block>(site).template count<R>(); };
  }
  if constexpr (
      requires(Probe block) { R::locate(block, 0U); } ||
      requires(Probe block) { R::exists(block, 0U); }) {
    info.locate = [](Site site, unsigned index) -> std::optional<Offset> {
      const auto block = view_at<Block>(site);
      if (!block.template has<R>(index)) return std::nullopt;
      return block.template offset_of<R>(index);
    };
  }
  if constexpr (requires(Probe block) { R::implemented_bits(block); }) {
    info.implemented_bits = [](Site site) -> std::uint32_t {
      return R::implemented_bits(view_at<Block>(site));
    };
  }
  return info;
}

}  // namespace detail

template <class R>
inline constexpr RegisterInfo register_info = detail::describe_register<R>();

namespace detail {

template <class List>
struct RegisterTable;
template <class... R>
struct RegisterTable<TypeList<R...>> {
  static constexpr std::array<const RegisterInfo*, sizeof...(R)> value{&register_info<R>...};
};

}  // namespace detail

template <class Block>
inline constexpr BlockInfo block_info{
    .name = Block::name,
    .title = Block::title,
    .registers = detail::RegisterTable<RegistersOf<Block>>::value,
    .variant = [](Space& space, Offset base) {
      return View<Block, SpaceBus>(SpaceBus(space), base).variant();
    }};

/// One register, or one element of an array, as it lies on a device.
struct PlacedRegister {
  const RegisterInfo* info;
  unsigned index;
  Offset offset;
};

/// Where an element within the register's count lies, or nothing if this device leaves it out.
inline std::optional<Offset> element_offset(const RegisterInfo& info, Site site, unsigned index) {
  if (info.locate != nullptr) return info.locate(site, index);
  return site.base + info.offset + index * info.stride;
}

/// Calls `visit(PlacedRegister)` for each element of one register that lies wholly below `end`.
template <class Visitor>
void for_each_element(const RegisterInfo& info, Site site, Offset end, Visitor&& visit) {
  const unsigned count = info.elements != nullptr ? info.elements(site) : info.count;
  // A device may claim any count, but no more elements than bytes can exist.
  for (unsigned index = 0; index < count && site.base + index < end; ++index) {
    const auto offset = element_offset(info, site, index);
    if (!offset) continue;
    if (*offset + bytes_in(info.width) > end) return;
    if (*offset % bytes_in(info.width) == 0) visit(PlacedRegister{&info, index, *offset});
  }
}

/// Calls `visit(PlacedRegister)` for each register that the block at `base` has on this device,
/// below `end`. Reads only what decides the layout, and throws `Unreadable` if that is lacking.
template <class Visitor>
void for_each_register(const BlockInfo& block, Space& space, Offset base, Offset end,
                       Visitor&& visit) {
  const Site site = block.site(space, base);
  for (const RegisterInfo* info : block.registers) for_each_element(*info, site, end, visit);
}

}  // namespace pciekit
