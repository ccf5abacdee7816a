// Every capability that pciekit declares. It reflects them all, so include it only to decode
// functions of unknown kinds.
#pragma once

#include <pciekit/pci/caps/acs.hpp>
#include <pciekit/pci/caps/ats.hpp>
#include <pciekit/pci/caps/express.hpp>
#include <pciekit/pci/caps/power_management.hpp>
#include <pciekit/pci/catalog.hpp>

namespace pciekit {

/// Copy it to add capabilities of your own.
inline const Catalog& standard_catalog() {
  static const Catalog catalog = Catalog().add<PowerManagement, Express, Acs, Ats>();
  return catalog;
}

}  // namespace pciekit
