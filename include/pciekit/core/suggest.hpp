// The name that someone probably meant.
#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pciekit/core/text.hpp>

namespace pciekit {

/// How many letters must be added, dropped or replaced to turn one into the other.
inline std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replacing = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, replacing}));
    }
  }
  return row.back();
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
    const std::size_t distance = edit_distance(wanted, known);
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
