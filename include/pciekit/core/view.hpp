// Typed access to a block of registers over any bus.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>

#include <pciekit/core/register.hpp>

namespace pciekit {

/// A cheap handle that loads and stores words at their exact width. It may also have
/// `update(offset, keep, set)`, a read-modify-write of its own.
template <class B>
concept Bus = std::copyable<B> && requires(const B bus, Offset offset, std::uint32_t word) {
  { bus.template load<std::uint32_t>(offset) } -> std::same_as<std::uint32_t>;
  bus.store(offset, word);
};

/// One register at a known place. Each call states the bus accesses that it makes.
template <class R, Bus B>
class RegisterView {
 public:
  using Word = typename R::Word;

  constexpr RegisterView(B bus, Offset offset) : bus_(bus), offset_(offset) {}

  [[nodiscard]] constexpr Offset offset() const { return offset_; }

  /// One read.
  [[nodiscard]] Value<R> read() const {
    const Word word = bus_.template load<Word>(offset_);
    if constexpr (checked) R::Block::template check<R>(word);
    return {word};
  }

  /// One read.
  template <class F>
  [[nodiscard]] typename F::Type get(const F& field) const {
    return read()[field];
  }

  /// One read and one write, which changes the named fields alone: it clears no status and
  /// repeats no trigger.
  template <class... F>
  void modify(Assignment<F>... assignments) const {
    update(assigned<F...>(), (assignments.bits | ...));
  }

  /// One write of the named fields, and zeros in all others.
  template <class... F>
  void write(Assignment<F>... assignments) const {
    static_cast<void>(assigned<F...>());
    store((assignments.bits | ...));
  }

  /// One write of a value that was read earlier, less its status and trigger bits.
  void write(Value<R> value) const {
    static_assert(masks.read_write != 0, "pciekit: this register has no read-write field");
    store(value.raw & ~masks.never_written_back);
  }

  /// Clears RW1C fields with one write, after one read if the register has bits to preserve.
  template <class... F>
  void clear(const F&... /*fields*/) const {
    static_assert(((F::access == Access::rw1c) && ...), "pciekit: only RW1C fields can be cleared");
    constexpr std::uint32_t bits = own<F...>();
    if constexpr (static_cast<Word>(~(masks.never_written_back | masks.read_only)) == 0) {
      store(bits);
    } else {
      update(bits, bits);
    }
  }

 private:
  static constexpr Masks masks = masks_of<R>;
  static_assert(!masks.overlap);  // Has the declaration checked on any use, even a read.
  static constexpr bool checked = requires { R::Block::template check<R>(0U); };

  template <class... F>
  static constexpr std::uint32_t own() {
    static_assert(std::same_as<typename detail::Fields<F...>::Register, R>,
                  "pciekit: this field belongs to another register");
    return detail::Fields<F...>::mask;
  }

  template <class... F>
  static constexpr std::uint32_t assigned() {
    static_assert(((F::access != Access::ro) && ...), "pciekit: this field is read-only");
    static_assert(((F::access != Access::rw1c) && ...), "pciekit: an RW1C field takes clear()");
    static_assert(((F::access != Access::rsvdp && F::access != Access::rsvdz) && ...),
                  "pciekit: these bits are reserved");
    return own<F...>();
  }

  void store(std::uint32_t word) const { bus_.store(offset_, static_cast<Word>(word)); }

  void update(std::uint32_t replaced, std::uint32_t bits) const {
    const auto keep = static_cast<Word>(~(replaced | masks.never_written_back));
    if constexpr (!checked && requires { bus_.update(offset_, keep, keep); }) {
      bus_.update(offset_, keep, static_cast<Word>(bits));
    } else {
      store((read().raw & keep) | bits);
    }
  }

  B bus_;
  Offset offset_;
};

/// The registers of `Block` at `base` on a bus. The calls are those of `RegisterView`; a register
/// whose layout depends on more than the block's variant first reads what it depends on.
template <class Block, Bus B>
class View {
 public:
  explicit View(B bus, Offset base = 0) : bus_(bus), base_(base) {
    if constexpr (requires { Block::variant(*this); }) variant_ = Block::variant(*this);
  }
  constexpr View(B bus, Offset base, std::uint32_t variant)
      : bus_(bus), base_(base), variant_(variant) {}

  [[nodiscard]] constexpr B bus() const { return bus_; }
  [[nodiscard]] constexpr Offset base() const { return base_; }
  [[nodiscard]] constexpr std::uint32_t variant() const { return variant_; }

  /// A view of another block on the same bus.
  template <class Other>
  [[nodiscard]] View<Other, B> other(Offset base = 0) const {
    return View<Other, B>(bus_, base);
  }

  /// How many elements `R` has on this device: 1 for a plain register, 0 if it is absent.
  template <class R>
  [[nodiscard]] unsigned count() const {
    static_assert(std::is_base_of_v<typename R::Block, Block>,
                  "pciekit: this register belongs to another block");
    if constexpr (requires { R::exists(*this); }) {
      if (!R::exists(*this)) return 0;
    }
    if constexpr (requires { R::elements(*this); }) {
      return R::elements(*this);
    } else {
      return options_of<R>.count;
    }
  }

  template <class R>
  [[nodiscard]] bool has(unsigned index = 0) const {
    if (index >= count<R>()) return false;
    if constexpr (requires { R::exists(*this, index); }) {
      return R::exists(*this, index);
    } else {
      return true;
    }
  }

  /// Where `R` would be on the bus, whether or not this device has it.
  template <class R>
  [[nodiscard]] Offset offset_of(unsigned index = 0) const {
    if constexpr (requires { R::locate(*this, index); }) {
      return base_ + R::locate(*this, index);
    } else {
      constexpr Offset stride = options_of<R>.stride;
      return base_ + R::Position::value + index * (stride != 0 ? stride : sizeof(typename R::Word));
    }
  }

  /// The register, or an element of an array. Throws `Error` if this device does not have it.
  template <class R>
  [[nodiscard]] RegisterView<R, B> at(unsigned index = 0) const {
    if (!has<R>(index)) throw_absent(pciekit_declaration(detail::Tag<R>{}).type_name, index);
    return {bus_, offset_of<R>(index)};
  }

  template <class R>
  [[nodiscard]] Value<R> read(unsigned index = 0) const {
    return at<R>(index).read();
  }

  /// As `read`, but nothing if this device does not have the register.
  template <class R>
  [[nodiscard]] std::optional<Value<R>> read_if_present(unsigned index = 0) const {
    if (!has<R>(index)) return std::nullopt;
    return RegisterView<R, B>(bus_, offset_of<R>(index)).read();
  }

  template <class F>
  [[nodiscard]] typename F::Type get(const F& field, unsigned index = 0) const {
    return at<typename F::Register>(index).get(field);
  }

  template <class... F>
  void modify(Assignment<F>... assignments) const {
    single<typename detail::Fields<F...>::Register>().modify(assignments...);
  }

  template <class... F>
  void write(Assignment<F>... assignments) const {
    single<typename detail::Fields<F...>::Register>().write(assignments...);
  }

  template <class R>
  void write(Value<R> value) const {
    single<R>().write(value);
  }

  template <class... F>
  void clear(const F&... fields) const {
    single<typename detail::Fields<F...>::Register>().clear(fields...);
  }

 private:
  template <class R>
  [[nodiscard]] RegisterView<R, B> single() const {
    static_assert(
        options_of<R>.count == 1 && !requires { R::elements(*this); },
        "pciekit: name the element of an array, with at<Register>(index)");
    return at<R>();
  }

  [[noreturn, gnu::cold]] static void throw_absent(std::string_view name, unsigned index) {
    throw Error("this device has no register " + std::string(name) +
                (index != 0 ? '[' + std::to_string(index) + ']' : ""));
  }

  B bus_;
  Offset base_;
  std::uint32_t variant_ = 0;
};

}  // namespace pciekit
