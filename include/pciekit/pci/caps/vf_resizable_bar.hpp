// VF Resizable BAR (PCIe Base 7.8.7): the registers of Resizable BAR, for the VF BARs of SR-IOV.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/resizable_bar.hpp>

namespace pciekit {

struct VfResizableBar : Extends<ResizableBar> {
  static constexpr CapabilityId id{0x0024, true};
  static constexpr std::string_view name = "vf_resizable_bar";
  static constexpr std::string_view title = "VF Resizable BAR";
};

}  // namespace pciekit
