// A fleet's groups and outliers, as text and as JSON.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <pciekit/ops/fleet.hpp>
#include <pciekit/report/check.hpp>

namespace pciekit::report {

inline std::string describe(const TraitDifference& difference) {
  const Trait& subject = difference.subject();
  const std::string place = subject.where ? to_string(*subject.where) + ": " : "";
  if (subject.aspect == Aspect::finding) {
    return fmt::format("{}{} {}", place,
                       difference.own ? level_of(static_cast<Code>(subject.value)) : "free of",
                       to_string(subject));
  }
  if (subject.aspect == Aspect::device && !(difference.own && difference.usual)) {
    return fmt::format("{}{} is {}", place, to_string(subject),
                       difference.own ? "extra" : "missing");
  }
  const auto value = [](const std::optional<Trait>& trait) {
    return trait ? to_string(*trait) : "unknown or absent";
  };
  return fmt::format("{}{} {}, not {}", place, to_string(subject.aspect), value(difference.own),
                     value(difference.usual));
}

inline std::map<Code, std::size_t> findings_by_code(const NodeGroup& group) {
  std::map<Code, std::size_t> counts;
  for (const Trait& trait : group.traits) {
    if (trait.aspect == Aspect::finding) ++counts[static_cast<Code>(trait.value)];
  }
  return counts;
}

/// An outlier's nodes are all named; the first of the others stand for the rest.
inline void write_groups(Output& out, std::span<const NodeGroup> groups) {
  constexpr std::size_t most_differences = 12;
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const NodeGroup& group = groups[index];
    out.print(Style::heading, "Group {}: {}, ", index + 1, count_of(group.nodes.size(), "node"));
    out.write(style_of(group.severity), name_of(group.severity));
    if (group.differs_from) out.print(", outliers of group {}", *group.differs_from + 1);
    if (!group.differs_from && index != 0) out.write(", another kind of machine");
    out.print("\n  {}\n",
              printable(some_of(group.nodes, group.differs_from ? group.nodes.size() : 4)));
    if (!group.differs_from) {
      for (const auto& [code, count] : findings_by_code(group)) {
        out.print("    {} {} ({}); next: {}\n", level_of(code), to_string(code), count,
                  info_of(code).next_step);
      }
      continue;
    }
    const auto found = differences(group.traits, groups[*group.differs_from].traits);
    for (const TraitDifference& difference :
         std::span(found).first(std::min(found.size(), most_differences))) {
      out.print("    {}\n", describe(difference));
    }
    if (found.size() > most_differences) {
      out.print("    and {} more, which --json lists\n", found.size() - most_differences);
    }
  }
}

/// The member `groups` of the object that `json` has open.
inline void write_groups(JsonWriter& json, std::span<const NodeGroup> groups) {
  const auto write_difference = [&](const TraitDifference& difference) {
    const auto value = [](const std::optional<Trait>& trait) {
      return trait ? std::optional(to_string(*trait)) : std::nullopt;
    };
    json.member("where", difference.subject().where);
    json.member("aspect", to_string(difference.subject().aspect));
    json.member("own", value(difference.own));
    json.member("usual", value(difference.usual));
  };
  const auto write_group = [&](const NodeGroup& group) {
    json.array("nodes", [&] {
      for (const std::string& node : group.nodes) json.value(node);
    });
    json.member("status", name_of(group.severity));
    json.object("findings", [&] {
      for (const auto& [code, count] : findings_by_code(group)) json.member(to_string(code), count);
    });
    json.member("differs_from", group.differs_from);
    json.array("differences", [&] {
      if (!group.differs_from) return;
      for (const TraitDifference& difference :
           differences(group.traits, groups[*group.differs_from].traits)) {
        json.object([&] { write_difference(difference); });
      }
    });
  };
  json.array("groups", [&] {
    for (const NodeGroup& group : groups) json.object([&] { write_group(group); });
  });
}

}  // namespace pciekit::report
