// The options that every subcommand takes.
#pragma once

#include <optional>
#include <string>

#include "subcommand.hpp"

namespace pciekit::tool {

struct Options {
  std::optional<std::string> file;
  std::optional<std::string> preset;
  std::optional<std::string> sysfs;
  std::optional<std::string> backend;
  std::optional<std::string> ids;
  std::optional<std::string> state_dir;
  bool json = false;
  bool yes = false;
  bool dry_run = false;
  bool force = false;

  void declare(Parameters& parameters);
  /// For journals of the live machine. A simulated one starts fresh, so it must keep none there.
  [[nodiscard]] std::string state_folder() const;
};

}  // namespace pciekit::tool
