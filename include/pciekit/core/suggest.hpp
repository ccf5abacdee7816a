// The name that someone probably meant.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <pciekit/core/text.hpp>

namespace pciekit {

/// How many letters must be added, dropped, replaced or swapped with the next to turn one into the
/// other.
inline std::size_t edit_distance(std::string_view a, std::string_view b) {
  const std::size_t columns = b.size() + 1;
  std::vector<std::size_t> table((a.size() + 1) * columns);
  const auto at = [&](std::size_t i, std::size_t j) -> auto& { return table[i * columns + j]; };
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      at(i, j) = i + j;
      if (i == 0 || j == 0) continue;
      at(i, j) = std::min(
          {at(i - 1, j) + 1, at(i, j - 1) + 1, at(i - 1, j - 1) + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        at(i, j) = std::min(at(i, j), at(i - 2, j - 2) + 1);
      }
    }
  }
  return table.back();
}

/// The name that is a slip of the hand away from `word`, whatever the case, or else the shortest
/// that contains it; or "".
inline std::string nearest(std::string_view word, std::span<const std::string> names) {
  constexpr std::size_t longest_name = 200;
  if (word.size() > longest_name) return {};
  const std::string wanted = lower_case(word);
  std::string slip;
  std::string longer;
  std::size_t best = std::min<std::size_t>(word.size() / 3 + 1, 3) + 1;
  for (const std::string& name : names) {
    const std::string known = lower_case(name);
    const bool comparable =
        known.size() < wanted.size() + best && wanted.size() < known.size() + best;
    const std::size_t distance = comparable ? edit_distance(wanted, known) : best;
    if (distance < best) best = distance, slip = name;
    if (word.size() > 2 && known.find(wanted) != std::string::npos &&
        (longer.empty() || name.size() < longer.size())) {
      longer = name;
    }
  }
  return slip.empty() || (best > 1 && !longer.empty()) ? longer : slip;
}

/// ` Did you mean 'NAME'?`, or "".
inline std::string did_you_mean(std::string_view word, std::span<const std::string> names) {
  const std::string name = nearest(word, names);
  return name.empty() ? name : " Did you mean '" + name + "'?";
}

}  // namespace pciekit
