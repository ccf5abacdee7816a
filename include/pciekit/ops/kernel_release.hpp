// A release of Linux, for what differs between them.
#pragma once

#include <array>
#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include <pciekit/core/error.hpp>
#include <pciekit/core/text.hpp>

namespace pciekit {

struct KernelRelease {
  std::array<unsigned, 3> numbers{};

  /// Reads what `uname -r` prints, such as `6.12.23+deb13-amd64`.
  static std::optional<KernelRelease> parse(std::string_view text) {
    std::string_view rest = text.substr(0, text.find_first_not_of("0123456789."));
    const auto series = parse_number<unsigned>(take_until(rest, '.'));
    const auto level = parse_number<unsigned>(take_until(rest, '.'));
    if (!series || !level) return std::nullopt;
    return KernelRelease{
        {*series, *level, parse_number<unsigned>(take_until(rest, '.')).value_or(0)}};
  }

  /// As `parse`, but throws `InputError`.
  static KernelRelease of(std::string_view text) {
    if (const auto release = parse(text)) return *release;
    throw InputError(cited(text) + " is not a kernel release: expected one such as 6.12.23");
  }

  friend auto operator<=>(const KernelRelease&, const KernelRelease&) = default;
};

inline std::string to_string(KernelRelease release) {
  const auto [series, level, patch] = release.numbers;
  return std::to_string(series) + '.' + std::to_string(level) + '.' + std::to_string(patch);
}

}  // namespace pciekit
