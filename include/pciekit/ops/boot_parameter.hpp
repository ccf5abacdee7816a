// The kernel parameter that gives ports their ACS controls at boot, and again at every resume.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pciekit/fabric/isolation.hpp>
#include <pciekit/ops/kernel_command_line.hpp>
#include <pciekit/ops/kernel_release.hpp>

namespace pciekit {

namespace detail {

inline constexpr KernelRelease first_with_disable_acs_redir{{4, 19}};
inline constexpr KernelRelease first_with_config_acs{{6, 11}};

/// The commit that added `config_acs` broke both options: only the first entry of that one is read,
/// and `disable_acs_redir` turns every other control on, Translation Blocking included. These are
/// the first releases of each series with the fix, 9cf8a952d57b.
inline constexpr std::array<KernelRelease, 3> acs_option_fixes{
    {{{6, 12, 23}}, {{6, 13, 11}}, {{6, 14, 2}}}};

/// COMMAND_LINE_SIZE on x86 and arm64. Linux silently drops the rest.
inline constexpr std::size_t longest_command_line = 2047;

}  // namespace detail

/// The best option that works on a release, if any does.
inline std::optional<AcsOption> acs_option_of(KernelRelease release) {
  if (release < detail::first_with_disable_acs_redir) return std::nullopt;
  if (release < detail::first_with_config_acs) return AcsOption::disable_acs_redir;
  const bool fixed = release >= detail::acs_option_fixes.back() ||
                     std::ranges::any_of(detail::acs_option_fixes, [&](KernelRelease fix) {
                       return release >= fix && release.numbers[1] == fix.numbers[1];
                     });
  return fixed ? std::optional(AcsOption::config_acs) : std::nullopt;
}

struct BootParameter {
  AcsOption option = AcsOption::config_acs;
  std::vector<std::string> entries;  ///< One for each port. Empty if no port needs one.
  /// The entries that the command line already has for other functions. A second use of an option
  /// replaces the first, so they must be repeated.
  std::vector<std::string> kept;
  AcsTargets targets;  ///< What the whole command line then sets, for `rebooted`.

  /// `pci=OPTION=ENTRY;ENTRY...`, as the kernel must receive it: most boot loaders need it quoted.
  [[nodiscard]] std::string text() const {
    std::string text = "pci=" + std::string(to_string(option));
    char separator = '=';
    for (const auto* list : {&entries, &kept}) {
      for (const std::string& entry : *list) (text += std::exchange(separator, ';')) += entry;
    }
    return text;
  }
};

namespace detail {

[[noreturn]] inline void refuse_release(KernelRelease release) {
  if (release < first_with_disable_acs_redir) {
    throw Refused("Linux " + to_string(release) + " has no parameter for ACS; that came in 4.19");
  }
  throw Refused("on Linux " + to_string(release) +
                " both ACS parameters are broken, and can set the wrong controls. They work again "
                "from 6.12.23, 6.13.11 and 6.14.2");
}

/// `config_acs` starts from what firmware left, not from Linux's defaults, so the controls that
/// protect without redirecting must be spelled out to stay on.
inline AcsPattern with_protections(AcsPattern pattern, const Node& port, const AcsState& acs) {
  constexpr unsigned defaults =
      AcsControl::source_validation.mask | AcsControl::upstream_forwarding.mask;
  const unsigned in_force =
      acs.control.raw | (port.iommu_group ? acs.capability.raw & defaults : 0);
  pattern.on |= static_cast<std::uint16_t>(
      in_force & (defaults | AcsControl::translation_blocking.mask) & ~unsigned{pattern.off});
  return pattern;
}

inline AcsPattern overlaid(AcsPattern below, AcsPattern above) {
  return {static_cast<std::uint16_t>((below.on & ~above.off) | above.on),
          static_cast<std::uint16_t>((below.off & ~above.on) | above.off)};
}

}  // namespace detail

/// The parameter that sets `targets`, which are those of an `AcsPlan`, on a kernel that now has
/// `command_line`. Throws `Refused` if no parameter can do that on `release`.
inline BootParameter boot_parameter(const Fabric& fabric, const AcsTargets& targets,
                                    KernelRelease release, std::string_view command_line = "") {
  const KernelCommandLine present(command_line);
  BootParameter parameter;
  parameter.targets = present.targets(fabric);
  if (targets.empty()) return parameter;
  const auto option = acs_option_of(release);
  if (!option) detail::refuse_release(release);
  parameter.option = *option;

  std::vector<const Node*> named;
  for (const auto& [address, wanted] : targets) {
    const Node& port = fabric.at(address);
    AcsPattern pattern = wanted;
    const bool can_only_clear = *option == AcsOption::disable_acs_redir ||
                                has_dword_acs(port.identity.vendor, port.identity.device);
    if (!can_only_clear) {
      const AcsPattern own = present.pattern_for(fabric, port).value_or(AcsPattern{});
      pattern = detail::with_protections(detail::overlaid(own, wanted), port, *port.acs.get());
    } else if (wanted == acs_patterns::isolating) {
      continue;  // With an IOMMU, Linux does that unasked.
    } else if (wanted != acs_patterns::no_redirect) {
      throw Refused(to_string(address) + " needs the controls " + to_string(wanted) +
                    ", and on Linux " + to_string(release) +
                    " a parameter can only turn its redirection off");
    }
    const std::string flags = *option == AcsOption::config_acs ? to_string(pattern) + '@' : "";
    parameter.entries.push_back(flags + bridge_path(fabric, port));
    parameter.targets.insert_or_assign(address, pattern);
    named.push_back(&port);
  }
  for (const BootEntry& entry : present.entries(*option)) {
    const auto replaces = [&](const Node* port) { return entry.names(fabric, *port) == true; };
    if (entry.by_ids() || std::ranges::none_of(named, replaces))
      parameter.kept.push_back(entry.text);
  }

  const std::size_t length = present.length_without(*option) + 1 + parameter.text().size();
  if (length > detail::longest_command_line) {
    throw Refused("the kernel command line would have " + std::to_string(length) +
                  " bytes, and Linux drops all past " +
                  std::to_string(detail::longest_command_line));
  }
  return parameter;
}

}  // namespace pciekit
