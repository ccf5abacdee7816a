// Every capability that pciekit declares. It reflects them all, so include it only to decode
// functions of unknown kinds.
#pragma once

#include <pciekit/pci/caps/acs.hpp>
#include <pciekit/pci/caps/advanced_features.hpp>
#include <pciekit/pci/caps/aer.hpp>
#include <pciekit/pci/caps/agp.hpp>
#include <pciekit/pci/caps/ari.hpp>
#include <pciekit/pci/caps/ats.hpp>
#include <pciekit/pci/caps/bridge_subsystem.hpp>
#include <pciekit/pci/caps/cxl_device.hpp>
#include <pciekit/pci/caps/cxl_flex_bus.hpp>
#include <pciekit/pci/caps/cxl_flush.hpp>
#include <pciekit/pci/caps/cxl_function_map.hpp>
#include <pciekit/pci/caps/cxl_locator.hpp>
#include <pciekit/pci/caps/cxl_logical_devices.hpp>
#include <pciekit/pci/caps/cxl_port.hpp>
#include <pciekit/pci/caps/data_link_feature.hpp>
#include <pciekit/pci/caps/debug_port.hpp>
#include <pciekit/pci/caps/device_3.hpp>
#include <pciekit/pci/caps/device_serial_number.hpp>
#include <pciekit/pci/caps/doe.hpp>
#include <pciekit/pci/caps/dpc.hpp>
#include <pciekit/pci/caps/dvsec.hpp>
#include <pciekit/pci/caps/dynamic_power.hpp>
#include <pciekit/pci/caps/enhanced_allocation.hpp>
#include <pciekit/pci/caps/event_collector.hpp>
#include <pciekit/pci/caps/express.hpp>
#include <pciekit/pci/caps/flattening_portal.hpp>
#include <pciekit/pci/caps/flit_injection.hpp>
#include <pciekit/pci/caps/flit_logging.hpp>
#include <pciekit/pci/caps/frs_queue.hpp>
#include <pciekit/pci/caps/hot_plug_controller.hpp>
#include <pciekit/pci/caps/hot_swap.hpp>
#include <pciekit/pci/caps/hyper_transport.hpp>
#include <pciekit/pci/caps/hyper_transport_interface.hpp>
#include <pciekit/pci/caps/ide.hpp>
#include <pciekit/pci/caps/internal_link.hpp>
#include <pciekit/pci/caps/l1_substates.hpp>
#include <pciekit/pci/caps/lane_margining.hpp>
#include <pciekit/pci/caps/ln_requester.hpp>
#include <pciekit/pci/caps/ltr.hpp>
#include <pciekit/pci/caps/mmio_locator.hpp>
#include <pciekit/pci/caps/msi.hpp>
#include <pciekit/pci/caps/msi_x.hpp>
#include <pciekit/pci/caps/multicast.hpp>
#include <pciekit/pci/caps/npem.hpp>
#include <pciekit/pci/caps/pasid.hpp>
#include <pciekit/pci/caps/pci_x.hpp>
#include <pciekit/pci/caps/physical_layer_16.hpp>
#include <pciekit/pci/caps/physical_layer_32.hpp>
#include <pciekit/pci/caps/physical_layer_64.hpp>
#include <pciekit/pci/caps/power_budgeting.hpp>
#include <pciekit/pci/caps/power_management.hpp>
#include <pciekit/pci/caps/pri.hpp>
#include <pciekit/pci/caps/protocol_multiplexing.hpp>
#include <pciekit/pci/caps/ptm.hpp>
#include <pciekit/pci/caps/rcrb.hpp>
#include <pciekit/pci/caps/readiness_time.hpp>
#include <pciekit/pci/caps/resizable_bar.hpp>
#include <pciekit/pci/caps/root_complex_link.hpp>
#include <pciekit/pci/caps/sata.hpp>
#include <pciekit/pci/caps/secondary_express.hpp>
#include <pciekit/pci/caps/slot_id.hpp>
#include <pciekit/pci/caps/sr_iov.hpp>
#include <pciekit/pci/caps/tph.hpp>
#include <pciekit/pci/caps/vendor_specific.hpp>
#include <pciekit/pci/caps/vf_resizable_bar.hpp>
#include <pciekit/pci/caps/virtio.hpp>
#include <pciekit/pci/caps/virtual_channel.hpp>
#include <pciekit/pci/caps/vpd.hpp>
#include <pciekit/pci/caps/vsec.hpp>
#include <pciekit/pci/catalog.hpp>

namespace pciekit {

/// Copy it to add capabilities of your own.
inline const Catalog& standard_catalog() {
  static const Catalog catalog =
      Catalog()
          // The standard list, by ID.
          .add<PowerManagement, Agp, Vpd, SlotId, Msi, HotSwap, PciX, HyperTransport,
               HyperTransportInterface, HyperTransportMsiMapping, VendorSpecific, DebugPort,
               HotPlugController, BridgeSubsystem, Express, MsiX, Sata, AdvancedFeatures,
               EnhancedAllocation, FlatteningPortal>()
          // The extended list, by ID.
          .add<Aer, VirtualChannel, DeviceSerialNumber, PowerBudgeting, RootComplexLink,
               InternalLink, EventCollector, Rcrb, Vsec, Acs, Ari, Ats, SrIov, Multicast, Pri,
               ResizableBar, DynamicPower, Tph, Ltr, SecondaryExpress, ProtocolMultiplexing, Pasid,
               LnRequester, Dpc, L1Substates, Ptm, FrsQueue, ReadinessTime, Dvsec, DataLinkFeature,
               PhysicalLayer16, LaneMargining, Npem, PhysicalLayer32, Doe, Device3, Ide,
               PhysicalLayer64, FlitLogging, FlitInjection, MmioLocator>()
          // Those that borrow another's registers, and special cases.
          .add<CxlDevice, CxlDeviceFlush, CxlFlexBus, CxlFunctionMap, CxlLocator, CxlLogicalDevices,
               CxlPort, CxlPortFlush, VfResizableBar, Virtio, FunctionChannel,
               MultiFunctionChannel>();
  return catalog;
}

}  // namespace pciekit
