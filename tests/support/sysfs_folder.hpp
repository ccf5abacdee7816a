// A copy of sysfs, laid out as the kernel lays it out.
#pragma once

#include <string>
#include <string_view>

#include "support/temporary_folder.hpp"

namespace pciekit::test {

class SysfsFolder : public TemporaryFolder {
 public:
  [[nodiscard]] std::string root() const { return *this / "sys"; }

  /// `path` runs from a root bus: `pci0000:00/0000:00:01.0/0000:01:00.0`.
  void add_function(const std::string& path, std::string_view config) const {
    write("sys/devices/" + path + "/config", config);
    link(function(path.substr(path.rfind('/') + 1)), "../../../devices/" + path);
  }

  /// The function's folder, as `write` and `link` take it.
  static std::string function(const std::string& address) {
    return "sys/bus/pci/devices/" + address;
  }
};

}  // namespace pciekit::test
