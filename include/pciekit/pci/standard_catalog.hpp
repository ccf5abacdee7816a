// Every capability that pciekit declares. It reflects them all, so include it only to decode
// functions of unknown kinds.
#pragma once

#include <pciekit/pci/caps/acs.hpp>
#include <pciekit/pci/caps/advanced_features.hpp>
#include <pciekit/pci/caps/aer.hpp>
#include <pciekit/pci/caps/ari.hpp>
#include <pciekit/pci/caps/ats.hpp>
#include <pciekit/pci/caps/device_serial_number.hpp>
#include <pciekit/pci/caps/dvsec.hpp>
#include <pciekit/pci/caps/express.hpp>
#include <pciekit/pci/caps/l1_substates.hpp>
#include <pciekit/pci/caps/ltr.hpp>
#include <pciekit/pci/caps/msi.hpp>
#include <pciekit/pci/caps/msi_x.hpp>
#include <pciekit/pci/caps/pasid.hpp>
#include <pciekit/pci/caps/power_management.hpp>
#include <pciekit/pci/caps/pri.hpp>
#include <pciekit/pci/caps/resizable_bar.hpp>
#include <pciekit/pci/caps/sr_iov.hpp>
#include <pciekit/pci/caps/vendor_specific.hpp>
#include <pciekit/pci/caps/vf_resizable_bar.hpp>
#include <pciekit/pci/caps/vsec.hpp>
#include <pciekit/pci/catalog.hpp>

namespace pciekit {

/// Copy it to add capabilities of your own.
inline const Catalog& standard_catalog() {
  static const Catalog catalog =
      Catalog()
          // The standard list, by ID.
          .add<PowerManagement, Msi, VendorSpecific, Express, MsiX, AdvancedFeatures>()
          // The extended list, by ID.
          .add<Aer, DeviceSerialNumber, Vsec, Acs, Ari, Ats, SrIov, Pri, ResizableBar, Ltr, Pasid,
               L1Substates, Dvsec>()
          // Those that borrow another's registers, and special cases.
          .add<VfResizableBar>();
  return catalog;
}

}  // namespace pciekit
