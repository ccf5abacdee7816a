// `p2p --measure`: real copies, set beside what the configuration says.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <pciekit/fabric/fabric.hpp>
#include <pciekit/fabric/route.hpp>

#include "context.hpp"

namespace pciekit::tool {

class Measurements {
 public:
  /// Copies along each of `routes` that joins two GPUs, and between the host and each GPU on them.
  /// With no routes, between the host and every GPU.
  Measurements(Context& context, const Fabric& fabric, std::span<const Route> routes);

  /// A fault if bytes arrived wrong; "cannot tell" if a copy could not be made.
  [[nodiscard]] Exit exit() const;

  void write(report::Output& out) const;
  void write(report::JsonWriter& json) const;

 private:
  struct Row {
    std::optional<Address> from;  ///< Nothing is the host.
    std::optional<Address> to;
    std::optional<Verdict> verdict;
    std::optional<double> link_limit;  ///< In bytes a second, as is `bandwidth`.
    std::optional<double> bandwidth = std::nullopt;
    std::optional<double> latency = std::nullopt;
    std::optional<bool> intact = std::nullopt;  ///< Nothing if no copy was made.
    std::vector<std::string> notes = {};
  };

  void plan(Context& context, const Fabric& fabric, std::span<const Route> routes);
  void copy(Context& context);

  std::vector<Row> rows_;
  std::optional<std::string> trouble_;  ///< Why nothing could be measured.
};

}  // namespace pciekit::tool
