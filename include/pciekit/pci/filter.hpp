// lspci's `-s` and `-d` filters.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include <pciekit/core/address.hpp>
#include <pciekit/core/error.hpp>
#include <pciekit/core/text.hpp>
#include <pciekit/pci/identity.hpp>

namespace pciekit {

namespace detail {

/// The numbers that agree with `value` in the bits of `mask`.
struct NumberPattern {
  std::uint32_t value = 0;
  std::uint32_t mask = 0;

  [[nodiscard]] constexpr bool matches(std::uint32_t number) const {
    return ((number ^ value) & mask) == 0;
  }

  /// Nothing or `*` matches any number. With `wild_digits`, so does an `x` any digit.
  static NumberPattern parse(std::string_view text, std::string_view what, std::uint32_t most,
                             bool wild_digits = false) {
    if (text.empty() || text == "*") return {};
    std::string digits(text);
    std::uint32_t wild = 0;
    for (char& digit : digits) {
      const bool any = wild_digits && (digit == 'x' || digit == 'X');
      wild = wild << 4 | (any ? 0xfU : 0U);
      if (any) digit = '0';
    }
    const auto number = parse_hex<std::uint32_t>(digits);
    if (!number || *number > most) {
      throw InputError(cited(text) + " is not a " + std::string(what) +
                       ": expected a hexadecimal number up to " + hex(most) + ", or *");
    }
    return {*number, ~wild};
  }
};

}  // namespace detail

/// `[[[domain]:]bus:][device][.function]`. A part that is left out, or `*`, matches anything.
class AddressFilter {
 public:
  AddressFilter() = default;

  /// Throws `InputError` if `text` is malformed.
  explicit AddressFilter(std::string_view text) {
    using detail::NumberPattern;
    const auto colons = std::ranges::count(text, ':');
    if (colons > 2) throw InputError(cited(text) + " is not [[domain:]bus:][device][.function]");
    if (colons == 2) domain_ = NumberPattern::parse(take_until(text, ':'), "domain", 0xffffffff);
    if (colons >= 1) bus_ = NumberPattern::parse(take_until(text, ':'), "bus", 0xff);
    device_ = NumberPattern::parse(take_until(text, '.'), "device number", 0x1f);
    function_ = NumberPattern::parse(text, "function number", 7);
  }

  [[nodiscard]] bool matches(Address address) const {
    return domain_.matches(address.domain) && bus_.matches(address.bus) &&
           device_.matches(address.device) && function_.matches(address.function);
  }

 private:
  detail::NumberPattern domain_, bus_, device_, function_;
};

/// `[vendor]:[device][:class[:interface]]`. In the class, an `x` stands for any digit.
class IdentityFilter {
 public:
  IdentityFilter() = default;

  /// Throws `InputError` if `text` is malformed.
  explicit IdentityFilter(std::string_view text) {
    using detail::NumberPattern;
    const auto colons = std::ranges::count(text, ':');
    if (colons < 1 || colons > 3) {
      throw InputError(cited(text) + " is not [vendor]:[device][:class[:interface]]");
    }
    vendor_ = NumberPattern::parse(take_until(text, ':'), "vendor ID", 0xffff);
    device_ = NumberPattern::parse(take_until(text, ':'), "device ID", 0xffff);
    class_ = NumberPattern::parse(take_until(text, ':'), "class", 0xffff, true);
    interface_ = NumberPattern::parse(text, "programming interface", 0xff);
  }

  [[nodiscard]] bool matches(Identity identity) const {
    return vendor_.matches(identity.vendor) && device_.matches(identity.device) &&
           class_.matches(identity.device_class()) &&
           interface_.matches(identity.class_code & 0xff);
  }

 private:
  detail::NumberPattern vendor_, device_, class_, interface_;
};

}  // namespace pciekit
