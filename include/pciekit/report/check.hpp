// The findings of a check, as text and as JSON.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pciekit/ops/check.hpp>
#include <pciekit/report/json_writer.hpp>
#include <pciekit/report/routes.hpp>
#include <pciekit/report/severity.hpp>

namespace pciekit::report {

/// Of a finding.
constexpr std::string_view level_of(Code code) {
  const Severity severity = info_of(code).severity;
  return severity == Severity::fine ? "note" : name_of(severity);
}

/// Findings with one code, a line for each detail.
inline void write_findings(Output& out, std::span<const Finding> findings, std::size_t most) {
  const CodeInfo& info = info_of(findings.front().code);
  out.print(info.severity == Severity::fine ? Style::dim : style_of(info.severity), "{} {}",
            level_of(findings.front().code), info.name);
  out.print(": {}\n", info.meaning);
  std::vector<std::pair<std::string_view, std::vector<Address>>> lines;
  std::size_t left_out = 0;
  for (const Finding& finding : findings) {
    auto line =
        std::ranges::find_if(lines, [&](const auto& each) { return each.first == finding.detail; });
    if (line == lines.end() && lines.size() == most) {
      ++left_out;
      continue;
    }
    if (line == lines.end()) line = lines.insert(line, {finding.detail, {}});
    if (finding.where) line->second.push_back(*finding.where);
  }
  for (const auto& [detail, places] : lines) {
    if (places.empty() && detail.empty()) continue;
    out.print("  {}{}{}\n", some_of(places, 4), places.empty() || detail.empty() ? "" : ": ",
              printable(detail));
  }
  if (left_out != 0) out.print("  and {} more, which --json lists\n", left_out);
  out.print("  next: {}\n", info.next_step);
}

/// The first line says it all, because it is the one that monitoring systems keep.
inline void write_checkup(Output& out, const Checkup& checkup) {
  std::vector<std::span<const Finding>> by_code;
  for (std::span<const Finding> rest = checkup.findings; !rest.empty();) {
    const auto end = std::ranges::upper_bound(rest, rest.front().code, {}, &Finding::code);
    by_code.emplace_back(rest.begin(), end);
    rest = {end, rest.end()};
  }
  std::vector<std::string> summary;
  for (const auto& findings : by_code) {
    if (findings.front().severity() == Severity::fine) continue;
    summary.push_back(fmt::format("{} {}", findings.size(), to_string(findings.front().code)));
  }
  out.write(style_of(checkup.severity()), name_of(checkup.severity()));
  out.print(": {}{}checked {}, {} and {} as {}\n", fmt::join(summary, ", "),
            summary.empty() ? "" : "; ", count_of(checkup.fabric.nodes.size(), "function"),
            count_of(checkup.links.links.size(), "link"),
            count_of(checkup.routes.size(), "peer route"), to_string(checkup.detection.profile));
  for (const auto& findings : by_code) {
    write_findings(out, findings, findings.front().severity() == Severity::fine ? 3 : 8);
  }
}

inline void write_code(JsonWriter& json, Code code) {
  json.member("code", to_string(code));
  json.member("severity", level_of(code));
  json.member("meaning", info_of(code).meaning);
  json.member("next_step", info_of(code).next_step);
}

inline void write_members(JsonWriter& json, const Checkup& checkup) {
  json.member("status", name_of(checkup.severity()));
  write_profile(json, checkup.detection);
  json.object("checked", [&] {
    json.member("functions", checkup.fabric.nodes.size());
    json.member("links", checkup.links.links.size());
    json.member("routes", checkup.routes.size());
  });
  json.array("findings", [&] {
    for (const Finding& finding : checkup.findings) {
      json.object([&] {
        write_code(json, finding.code);
        json.member("where", finding.where);
        json.member("detail", finding.detail);
      });
    }
  });
}

}  // namespace pciekit::report
