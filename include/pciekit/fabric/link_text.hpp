// Link health in words.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <pciekit/core/reflect.hpp>
#include <pciekit/fabric/links.hpp>

namespace pciekit {

/// The errors that a status register holds, such as `bad_tlp`.
template <class R>
std::vector<std::string_view> error_names(Value<R> status) {
  std::vector<std::string_view> names;
  for (const FieldInfo& field : register_info<R>.fields) {
    if ((field.mask & status.raw) != 0) names.push_back(field.reserved() ? "unnamed" : field.name);
  }
  return names;
}

/// What there is to say beyond the name of its state.
inline std::string describe(const LinkReport& link) {
  if (link.state == LinkState::unknown) return link.trouble;
  if (link.state == LinkState::down) {
    return link.lower ? "the function does not respond" : "a card is present";
  }
  if (!link.running || link.state == LinkState::full) return "";
  if (link.state == LinkState::slower_partner && link.upper && link.lower) {
    const auto can_do = [](const LinkEnd& end) { return to_string(end.capable.value_or(Link{})); };
    return "the port can do " + can_do(*link.upper) + ", and the card " + can_do(*link.lower);
  }
  // A GPU's driver may lower the port's target as it idles, or firmware may have capped it there.
  const bool held = link.state == LinkState::idle && link.target == link.running->speed;
  return "runs at " + to_string(*link.running) + (held ? ", which is the port's target" : "") +
         (link.best ? ", and both ends can do " + to_string(*link.best) : "");
}

inline std::string describe(const PayloadMismatch& mismatch) {
  return std::string(to_string(mismatch.size)) + ", and " + to_string(mismatch.bridge) + " has " +
         std::string(to_string(mismatch.bridge_size));
}

/// `fatal: malformed_tlp; correctable: bad_tlp, 7 since boot`.
inline std::string describe(const ErrorReport& errors) {
  std::string text;
  const auto add = [&](std::string_view kind, auto latched, std::uint64_t count) {
    std::string parts;
    for (const std::string_view name : error_names(latched)) parts.append(", ").append(name);
    if (count != 0) parts += ", " + std::to_string(count) + " since boot";
    if (!parts.empty()) text.append(text.empty() ? "" : "; ").append(kind) += ':' + parts.substr(1);
  };
  add("fatal", errors.latched.fatal, errors.counted.fatal);
  add("non-fatal", errors.latched.non_fatal, errors.counted.non_fatal);
  add("correctable", errors.latched.correctable, errors.counted.correctable);
  return text;
}

}  // namespace pciekit
