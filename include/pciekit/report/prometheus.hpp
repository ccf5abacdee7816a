// A check in Prometheus's text format. Labels hold only addresses and pciekit's own names, so
// nothing that a file or a device supplied can reach them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include <pciekit/report/check.hpp>
#include <pciekit/report/links.hpp>

namespace pciekit::report {

namespace detail {

inline void begin_gauge(Output& out, std::string_view name, std::string_view help) {
  out.print("# HELP pciekit_{0} {1}\n# TYPE pciekit_{0} gauge\n", name, help);
}

inline void write_link_metrics(Output& out, const LinkHealth& health) {
  const auto each = [&](std::string_view name, std::string_view help, auto which, auto measure) {
    begin_gauge(out, name, help);
    for (const LinkReport& link : health.links) {
      if (const auto& rate = link.*which) {
        out.print("pciekit_{}{{function=\"{}\"}} {}\n", name, link.name(), measure(*rate));
      }
    }
  };
  each("link_lanes", "The width of the link above a function.", &LinkReport::running,
       [](Link link) { return link.lanes; });
  each("link_bytes_per_second", "What the link can carry each way as it runs now.",
       &LinkReport::running, bytes_per_second);
  each("link_best_bytes_per_second", "What it could carry at the best that both ends allow.",
       &LinkReport::best, bytes_per_second);
}

}  // namespace detail

/// All that there is to write when a check could not be made.
inline void write_status_metric(Output& out, Severity severity) {
  detail::begin_gauge(out, "check_status", "0 fine, 1 warning, 2 fault, 3 cannot tell.");
  out.print("pciekit_check_status {}\n", status_of(severity));
}

inline void write_metrics(Output& out, const Checkup& checkup) {
  write_status_metric(out, checkup.severity());
  detail::begin_gauge(out, "profile_info", "The platform profile that the check followed.");
  out.print("pciekit_profile_info{{profile=\"{}\"}} 1\n", to_string(checkup.detection.profile));
  detail::begin_gauge(out, "functions", "PCI functions.");
  out.print("pciekit_functions {}\n", checkup.fabric.nodes.size());

  detail::begin_gauge(out, "routes", "Routes between GPUs and their peers.");
  for (const Verdict verdict : {Verdict::direct, Verdict::redirected, Verdict::blocked,
                                Verdict::root_complex, Verdict::unknown}) {
    out.print("pciekit_routes{{verdict=\"{}\"}} {}\n", to_string(verdict),
              std::ranges::count(checkup.routes, verdict, &Route::verdict));
  }
  detail::begin_gauge(out, "findings", "Findings with each code. Every code is always present.");
  for (std::size_t index = 0; index < codes.size(); ++index) {
    const auto code = static_cast<Code>(index);
    out.print("pciekit_findings{{code=\"{}\",severity=\"{}\"}} {}\n", to_string(code),
              level_of(code), std::ranges::count(checkup.findings, code, &Finding::code));
  }
  detail::begin_gauge(out, "finding_info", "The function that each finding is about.");
  for (const Finding& finding : checkup.findings) {
    if (!finding.where) continue;
    out.print("pciekit_finding_info{{code=\"{}\",function=\"{}\"}} 1\n", to_string(finding.code),
              *finding.where);
  }
  detail::write_link_metrics(out, checkup.links);
}

}  // namespace pciekit::report
