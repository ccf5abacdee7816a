// From the arguments to a subcommand that is ready to run.
#pragma once

#include <memory>
#include <span>

#include <pciekit/report/output.hpp>

#include "options.hpp"
#include "subcommand.hpp"

namespace pciekit::tool {

inline constexpr std::string_view program_summary =
    "inspect and change PCI Express configuration space";

/// Null if the arguments asked for --help or --version, which is then in `out`. Throws
/// `UsageError`.
std::unique_ptr<Subcommand> parse_command_line(std::span<char* const> arguments, Options& options,
                                               report::Output& out);

}  // namespace pciekit::tool
