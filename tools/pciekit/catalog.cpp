// The one file that reflects every capability.
#include <pciekit/nvidia/config.hpp>
#include <pciekit/pci/standard_catalog.hpp>

namespace pciekit::tool {

const Catalog& catalog() {
  static const Catalog all =
      Catalog(standard_catalog()).add<nvidia::FirewallDvsec, nvidia::PeerApproval>();
  return all;
}

}  // namespace pciekit::tool
