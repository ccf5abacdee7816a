// The PCIe DVSEC for a Flex Bus port (CXL 3.1, 8.2.1.3).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/cxl.hpp>

namespace pciekit {

struct CxlFlexBus : Extends<Dvsec> {
  static constexpr std::string_view name = "cxl_flex_bus";
  static constexpr std::string_view title = "CXL Flex Bus Port";

  static bool matches(const auto& dvsec) { return is_cxl_dvsec(dvsec, 7, 0x10); }
};

// What a port offers, asks for and has agreed on sits at the same bits.
#define PCIEKIT_DETAIL_FLEX_BUS_MODES(access)                  \
  PCIEKIT_FIELD(cache, 0, 0, access, bool);                    \
  PCIEKIT_FIELD(io, 1, 1, ro, bool);                           \
  PCIEKIT_FIELD(memory, 2, 2, access, bool);                   \
  PCIEKIT_FIELD(flit_68_bytes, 5, 5, access, bool);            \
  PCIEKIT_FIELD(multi_logical_device, 6, 6, access, bool);     \
  PCIEKIT_FIELD(latency_optimized_flit, 13, 13, access, bool); \
  PCIEKIT_FIELD(port_based_routing_flit, 14, 14, access, bool)

PCIEKIT_REGISTER(CxlFlexBusCapability, CxlFlexBus, 0x0a, std::uint16_t) {
  PCIEKIT_DETAIL_FLEX_BUS_MODES(ro);
};

PCIEKIT_REGISTER(CxlFlexBusControl, CxlFlexBus, 0x0c, std::uint16_t,
                 .reset_by = Reset::conventional) {
  PCIEKIT_DETAIL_FLEX_BUS_MODES(rw);
  PCIEKIT_FIELD(sync_header_bypass, 3, 3, ro, bool);
  PCIEKIT_FIELD(drift_buffer, 4, 4, ro, bool);
  PCIEKIT_FIELD(disable_rcd_training, 7, 7, rw, bool);
  PCIEKIT_FIELD(retimer_1, 8, 8, rw, bool);
  PCIEKIT_FIELD(retimer_2, 9, 9, rw, bool);
};

PCIEKIT_REGISTER(CxlFlexBusStatus, CxlFlexBus, 0x0e, std::uint16_t) {
  PCIEKIT_DETAIL_FLEX_BUS_MODES(ro);
  PCIEKIT_FIELD(sync_header_bypass, 3, 3, ro, bool);
  PCIEKIT_FIELD(drift_buffer, 4, 4, ro, bool);
};

#undef PCIEKIT_DETAIL_FLEX_BUS_MODES

PCIEKIT_REGISTER(CxlFlexBusModifiedTs, CxlFlexBus, 0x10, std::uint32_t) {
  PCIEKIT_FIELD(received, 23, 0, ro, Hex);

  static bool exists(const auto& dvsec) { return dvsec.get(DvsecHeader1::bytes) >= 0x14; }
};

PCIEKIT_REGISTER(CxlFlexBusCapability2, CxlFlexBus, 0x14, std::uint32_t) {
  PCIEKIT_FIELD(nop_hint, 0, 0, ro, bool);

  static bool exists(const auto& dvsec) { return dvsec.get(DvsecHeader1::bytes) >= 0x20; }
};

PCIEKIT_REGISTER(CxlFlexBusControl2, CxlFlexBus, 0x18, std::uint32_t,
                 .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(nop_hint, 0, 0, rw, bool);

  static bool exists(const auto& dvsec) { return CxlFlexBusCapability2::exists(dvsec); }
};

PCIEKIT_REGISTER(CxlFlexBusStatus2, CxlFlexBus, 0x1c, std::uint32_t) {
  PCIEKIT_FIELD(nop_hint, 1, 0, ro, Hex);

  static bool exists(const auto& dvsec) { return CxlFlexBusCapability2::exists(dvsec); }
};

}  // namespace pciekit
