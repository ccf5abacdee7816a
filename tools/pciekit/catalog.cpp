// The one file that reflects every capability.
#include <pciekit/pci/standard_catalog.hpp>

namespace pciekit::tool {

const Catalog& catalog() { return standard_catalog(); }

}  // namespace pciekit::tool
