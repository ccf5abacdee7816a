// The live machine, and files.
#include "source.hpp"

namespace pciekit::tool {

std::unique_ptr<Machine> open_file(const std::string& /*path*/) {
  throw Error("this build cannot read dumps");
}

std::vector<std::string> backend_names() { return {"sysfs"}; }

std::unique_ptr<Machine> open_live(const Options& /*options*/, bool /*writable*/) {
  throw Error("this build has no live backend");
}

}  // namespace pciekit::tool
