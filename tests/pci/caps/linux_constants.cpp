// The declarations against the kernel's own constants, as of Linux 6.1.
#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include <doctest/doctest.h>
#include <linux/pci_regs.h>

#include <pciekit/pci/header.hpp>
#include <pciekit/pci/standard_catalog.hpp>

using namespace pciekit;

namespace {

struct KernelMask {
  std::string_view field;
  std::uint64_t mask;
};

/// The bits that one of the kernel's accessor macros looks at.
#define BITS_READ_BY(macro) bits_read_by([](std::uint32_t word) { return macro(word); })

std::uint32_t bits_read_by(std::uint32_t (*accessor)(std::uint32_t)) {
  std::uint32_t bits = 0;
  for (std::uint32_t bit = 1; bit != 0; bit <<= 1) bits |= accessor(bit) != 0 ? bit : 0;
  return bits;
}

void check_against(const RegisterInfo& info, Offset offset,
                   std::initializer_list<KernelMask> masks) {
  INFO("register ", info.name);
  CHECK(info.offset == offset);
  for (const KernelMask& wanted : masks) {
    INFO("field ", wanted.field);
    const auto field = std::ranges::find(info.fields, wanted.field, &FieldInfo::name);
    REQUIRE(field != info.fields.end());
    CHECK(field->mask == static_cast<std::uint32_t>(wanted.mask));
  }
}

template <class R>
void at(Offset offset, std::initializer_list<KernelMask> masks = {}) {
  check_against(register_info<R>, offset, masks);
}

}  // namespace

TEST_CASE("offsets and masks are Linux's: header") {
  at<Command>(PCI_COMMAND, {{"io_space", PCI_COMMAND_IO},
                            {"memory_space", PCI_COMMAND_MEMORY},
                            {"bus_master", PCI_COMMAND_MASTER},
                            {"special_cycles", PCI_COMMAND_SPECIAL},
                            {"memory_write_and_invalidate", PCI_COMMAND_INVALIDATE},
                            {"vga_palette_snoop", PCI_COMMAND_VGA_PALETTE},
                            {"parity_error_response", PCI_COMMAND_PARITY},
                            {"stepping", PCI_COMMAND_WAIT},
                            {"serr", PCI_COMMAND_SERR},
                            {"fast_back_to_back", PCI_COMMAND_FAST_BACK},
                            {"interrupt_disable", PCI_COMMAND_INTX_DISABLE}});
  at<Status>(PCI_STATUS, {{"immediate_readiness", PCI_STATUS_IMM_READY},
                          {"interrupt", PCI_STATUS_INTERRUPT},
                          {"capabilities_list", PCI_STATUS_CAP_LIST},
                          {"master_data_parity_error", PCI_STATUS_PARITY},
                          {"devsel_timing", PCI_STATUS_DEVSEL_MASK},
                          {"signaled_target_abort", PCI_STATUS_SIG_TARGET_ABORT},
                          {"received_target_abort", PCI_STATUS_REC_TARGET_ABORT},
                          {"received_master_abort", PCI_STATUS_REC_MASTER_ABORT},
                          {"signaled_system_error", PCI_STATUS_SIG_SYSTEM_ERROR},
                          {"detected_parity_error", PCI_STATUS_DETECTED_PARITY}});
  at<ClassCode>(PCI_CLASS_REVISION);
  at<CacheLineSize>(PCI_CACHE_LINE_SIZE);
  at<HeaderType>(PCI_HEADER_TYPE, {{"layout", PCI_HEADER_TYPE_MASK}});
  at<Bist>(PCI_BIST, {{"completion_code", PCI_BIST_CODE_MASK},
                      {"start", PCI_BIST_START},
                      {"capable", PCI_BIST_CAPABLE}});
  at<BaseAddress>(PCI_BASE_ADDRESS_0);
  at<CardbusCisPointer>(PCI_CARDBUS_CIS);
  at<Subsystem>(PCI_SUBSYSTEM_VENDOR_ID);
  at<ExpansionRom>(PCI_ROM_ADDRESS,
                   {{"enable", PCI_ROM_ADDRESS_ENABLE}, {"address", PCI_ROM_ADDRESS_MASK}});
  at<CapabilitiesPointer>(PCI_CAPABILITY_LIST);
  at<InterruptLine>(PCI_INTERRUPT_LINE);
  at<BusTiming>(PCI_MIN_GNT);
  at<BusNumbers>(PCI_PRIMARY_BUS);
  at<IoWindow>(PCI_IO_BASE);
  at<SecondaryStatus>(PCI_SEC_STATUS);
  at<MemoryWindow>(PCI_MEMORY_BASE);
  at<PrefetchableWindow>(PCI_PREF_MEMORY_BASE);
  at<PrefetchableBaseUpper>(PCI_PREF_BASE_UPPER32);
  at<PrefetchableLimitUpper>(PCI_PREF_LIMIT_UPPER32);
  at<IoWindowUpper>(PCI_IO_BASE_UPPER16);
  at<BridgeExpansionRom>(PCI_ROM_ADDRESS1);
  at<BridgeControl>(PCI_BRIDGE_CONTROL, {{"parity_error_response", PCI_BRIDGE_CTL_PARITY},
                                         {"serr", PCI_BRIDGE_CTL_SERR},
                                         {"isa", PCI_BRIDGE_CTL_ISA},
                                         {"vga", PCI_BRIDGE_CTL_VGA},
                                         {"master_abort_mode", PCI_BRIDGE_CTL_MASTER_ABORT},
                                         {"secondary_bus_reset", PCI_BRIDGE_CTL_BUS_RESET}});
  at<CardbusCapabilitiesPointer>(PCI_CB_CAPABILITY_LIST);
  at<CardbusSecondaryStatus>(PCI_CB_SEC_STATUS);
  at<CardbusMemoryBase>(PCI_CB_MEMORY_BASE_0);
  at<CardbusMemoryLimit>(PCI_CB_MEMORY_LIMIT_0);
  at<CardbusIoBase>(PCI_CB_IO_BASE_0);
  at<CardbusIoLimit>(PCI_CB_IO_LIMIT_0);
  at<CardbusControl>(PCI_CB_BRIDGE_CONTROL,
                     {{"cardbus_reset", PCI_CB_BRIDGE_CTL_CB_RESET},
                      {"prefetch_memory_0", PCI_CB_BRIDGE_CTL_PREFETCH_MEM0},
                      {"prefetch_memory_1", PCI_CB_BRIDGE_CTL_PREFETCH_MEM1}});
  at<CardbusSubsystem>(PCI_CB_SUBSYSTEM_VENDOR_ID);
  at<CardbusLegacyAddress>(PCI_CB_LEGACY_MODE_BASE);
}

TEST_CASE("offsets and masks are Linux's: standard capabilities") {
  at<PowerManagementCapabilities>(PCI_PM_PMC, {{"version", PCI_PM_CAP_VER_MASK},
                                               {"auxiliary_current", PCI_PM_CAP_AUX_POWER},
                                               {"d1", PCI_PM_CAP_D1},
                                               {"d2", PCI_PM_CAP_D2},
                                               {"pme_from_d3_cold", PCI_PM_CAP_PME_D3cold}});
  at<PowerManagementControl>(PCI_PM_CTRL, {{"power_state", PCI_PM_CTRL_STATE_MASK},
                                           {"no_soft_reset", PCI_PM_CTRL_NO_SOFT_RESET},
                                           {"pme_enable", PCI_PM_CTRL_PME_ENABLE},
                                           {"data_select", PCI_PM_CTRL_DATA_SEL_MASK},
                                           {"data_scale", PCI_PM_CTRL_DATA_SCALE_MASK},
                                           {"pme_status", PCI_PM_CTRL_PME_STATUS}});
  at<AgpStatus>(PCI_AGP_STATUS, {{"request_queue", PCI_AGP_STATUS_RQ_MASK}});
  at<AgpCommand>(PCI_AGP_COMMAND, {{"enable", PCI_AGP_COMMAND_AGP}});
  at<VpdAddress>(PCI_VPD_ADDR, {{"address", PCI_VPD_ADDR_MASK}, {"flag", PCI_VPD_ADDR_F}});
  at<VpdData>(PCI_VPD_DATA);
  at<SlotIdExpansion>(PCI_SID_ESR,
                      {{"slots", PCI_SID_ESR_NSLOTS}, {"first_in_chassis", PCI_SID_ESR_FIC}});
  at<MsiControl>(PCI_MSI_FLAGS, {{"enable", PCI_MSI_FLAGS_ENABLE},
                                 {"vectors_capable", PCI_MSI_FLAGS_QMASK},
                                 {"vectors_enabled", PCI_MSI_FLAGS_QSIZE},
                                 {"address_64_bit", PCI_MSI_FLAGS_64BIT},
                                 {"per_vector_masking", PCI_MSI_FLAGS_MASKBIT}});
  at<MsiAddress>(PCI_MSI_ADDRESS_LO);
  at<MsiAddressUpper>(PCI_MSI_ADDRESS_HI);
  at<MsiData>(PCI_MSI_DATA_32);
  at<MsiMask>(PCI_MSI_MASK_32);
  at<MsiPending>(PCI_MSI_PENDING_32);
  at<MsiXControl>(PCI_MSIX_FLAGS, {{"table_size", PCI_MSIX_FLAGS_QSIZE},
                                   {"function_mask", PCI_MSIX_FLAGS_MASKALL},
                                   {"enable", PCI_MSIX_FLAGS_ENABLE}});
  at<MsiXTable>(PCI_MSIX_TABLE, {{"bar", PCI_MSIX_TABLE_BIR}, {"offset", PCI_MSIX_TABLE_OFFSET}});
  at<MsiXPendingBits>(PCI_MSIX_PBA, {{"bar", PCI_MSIX_PBA_BIR}, {"offset", PCI_MSIX_PBA_OFFSET}});
  at<MsiXEntryData>(PCI_MSIX_ENTRY_DATA);
  at<MsiXEntryControl>(PCI_MSIX_ENTRY_VECTOR_CTRL, {{"masked", PCI_MSIX_ENTRY_CTRL_MASKBIT}});
  at<HotSwapControl>(PCI_CHSWP_CSR, {{"device_hiding_arm", PCI_CHSWP_DHA},
                                     {"enum_mask", PCI_CHSWP_EIM},
                                     {"pending", PCI_CHSWP_PIE},
                                     {"led", PCI_CHSWP_LOO},
                                     {"programming_interface", PCI_CHSWP_PI},
                                     {"extraction", PCI_CHSWP_EXT},
                                     {"insertion", PCI_CHSWP_INS}});
  at<PciXCommand>(PCI_X_CMD,
                  {{"max_read", PCI_X_CMD_MAX_READ}, {"max_split", PCI_X_CMD_MAX_SPLIT}});
  at<PciXStatus>(PCI_X_STATUS, {{"split_completion_error", PCI_X_STATUS_SPL_ERR}});
  at<PciXSecondaryStatus>(PCI_X_BRIDGE_SSTATUS, {{"mode", PCI_X_SSTATUS_FREQ},
                                                 {"version", PCI_X_SSTATUS_VERS},
                                                 {"capable_266_mhz", PCI_X_SSTATUS_266MHZ},
                                                 {"capable_533_mhz", PCI_X_SSTATUS_533MHZ}});
  at<PciXEccControl>(PCI_X_ECC_CSR);
  at<BridgeSubsystemId>(PCI_SSVID_VENDOR_ID);
  at<SataLocation>(PCI_SATA_REGS, {{"place", PCI_SATA_REGS_MASK}});
  at<AdvancedFeaturesCapabilities>(PCI_AF_CAP, {{"transactions_pending", PCI_AF_CAP_TP},
                                                {"function_level_reset", PCI_AF_CAP_FLR}});
  at<AdvancedFeaturesControl>(PCI_AF_CTRL, {{"initiate_flr", PCI_AF_CTRL_FLR}});
  at<AdvancedFeaturesStatus>(PCI_AF_STATUS, {{"transactions_pending", PCI_AF_STATUS_TP}});
  at<EnhancedAllocationEntries>(PCI_EA_NUM_ENT, {{"count", PCI_EA_NUM_ENT_MASK}});
  at<EnhancedAllocationEntry>(PCI_EA_FIRST_ENT, {{"size", PCI_EA_ES},
                                                 {"bar", PCI_EA_BEI},
                                                 {"primary", PCI_EA_PP},
                                                 {"secondary", PCI_EA_SP},
                                                 {"writable", PCI_EA_WRITABLE},
                                                 {"enable", PCI_EA_ENABLE}});
}

TEST_CASE("offsets and masks are Linux's: PCI Express") {
  at<ExpressCapabilities>(PCI_EXP_FLAGS, {{"version", PCI_EXP_FLAGS_VERS},
                                          {"port_type", PCI_EXP_FLAGS_TYPE},
                                          {"slot_implemented", PCI_EXP_FLAGS_SLOT},
                                          {"interrupt_message_number", PCI_EXP_FLAGS_IRQ}});
  at<DeviceCapabilities>(PCI_EXP_DEVCAP, {{"max_payload", PCI_EXP_DEVCAP_PAYLOAD},
                                          {"slot_power_limit_value", PCI_EXP_DEVCAP_PWR_VAL},
                                          {"slot_power_limit_scale", PCI_EXP_DEVCAP_PWR_SCL},
                                          {"function_level_reset", PCI_EXP_DEVCAP_FLR}});
  at<DeviceControl>(PCI_EXP_DEVCTL, {{"relaxed_ordering", PCI_EXP_DEVCTL_RELAX_EN},
                                     {"max_payload", PCI_EXP_DEVCTL_PAYLOAD},
                                     {"extended_tag", PCI_EXP_DEVCTL_EXT_TAG},
                                     {"no_snoop", PCI_EXP_DEVCTL_NOSNOOP_EN},
                                     {"max_read_request", PCI_EXP_DEVCTL_READRQ},
                                     {"initiate_flr", PCI_EXP_DEVCTL_BCR_FLR}});
  at<DeviceStatus>(PCI_EXP_DEVSTA, {{"correctable_error", PCI_EXP_DEVSTA_CED},
                                    {"non_fatal_error", PCI_EXP_DEVSTA_NFED},
                                    {"fatal_error", PCI_EXP_DEVSTA_FED},
                                    {"unsupported_request", PCI_EXP_DEVSTA_URD},
                                    {"transactions_pending", PCI_EXP_DEVSTA_TRPND}});
  at<LinkCapabilities>(PCI_EXP_LNKCAP, {{"max_speed", PCI_EXP_LNKCAP_SLS},
                                        {"max_width", PCI_EXP_LNKCAP_MLW},
                                        {"aspm", PCI_EXP_LNKCAP_ASPMS},
                                        {"link_active_reporting", PCI_EXP_LNKCAP_DLLLARC},
                                        {"port_number", PCI_EXP_LNKCAP_PN}});
  at<LinkControl>(PCI_EXP_LNKCTL, {{"aspm", PCI_EXP_LNKCTL_ASPMC},
                                   {"disable", PCI_EXP_LNKCTL_LD},
                                   {"retrain", PCI_EXP_LNKCTL_RL},
                                   {"common_clock", PCI_EXP_LNKCTL_CCC}});
  at<LinkStatus>(PCI_EXP_LNKSTA, {{"speed", PCI_EXP_LNKSTA_CLS},
                                  {"width", PCI_EXP_LNKSTA_NLW},
                                  {"training", PCI_EXP_LNKSTA_LT},
                                  {"link_active", PCI_EXP_LNKSTA_DLLLA},
                                  {"bandwidth_management", PCI_EXP_LNKSTA_LBMS},
                                  {"autonomous_bandwidth", PCI_EXP_LNKSTA_LABS}});
  at<SlotCapabilities>(PCI_EXP_SLTCAP, {{"power_limit_value", PCI_EXP_SLTCAP_SPLV},
                                        {"power_limit_scale", PCI_EXP_SLTCAP_SPLS},
                                        {"physical_slot", PCI_EXP_SLTCAP_PSN}});
  at<SlotControl>(PCI_EXP_SLTCTL, {{"power_off", PCI_EXP_SLTCTL_PCC},
                                   {"toggle_interlock", PCI_EXP_SLTCTL_EIC},
                                   {"auto_power_limit_disable", PCI_EXP_SLTCTL_ASPL_DISABLE},
                                   {"in_band_presence_disable", PCI_EXP_SLTCTL_IBPD_DISABLE}});
  at<SlotStatus>(PCI_EXP_SLTSTA, {{"card_present", PCI_EXP_SLTSTA_PDS},
                                  {"link_state_changed", PCI_EXP_SLTSTA_DLLSC}});
  at<RootControl>(PCI_EXP_RTCTL, {{"retry_status_visibility", PCI_EXP_RTCTL_CRSSVE}});
  at<RootCapabilities>(PCI_EXP_RTCAP, {{"retry_status_visibility", PCI_EXP_RTCAP_CRSVIS}});
  at<RootStatus>(PCI_EXP_RTSTA,
                 {{"pme_status", PCI_EXP_RTSTA_PME}, {"pme_pending", PCI_EXP_RTSTA_PENDING}});
  at<DeviceCapabilities2>(PCI_EXP_DEVCAP2, {{"atomic_routing", PCI_EXP_DEVCAP2_ATOMIC_ROUTE},
                                            {"obff", PCI_EXP_DEVCAP2_OBFF_MASK},
                                            {"end_to_end_prefix", PCI_EXP_DEVCAP2_EE_PREFIX}});
  at<DeviceControl2>(PCI_EXP_DEVCTL2, {{"completion_timeout", PCI_EXP_DEVCTL2_COMP_TIMEOUT},
                                       {"ido_request", PCI_EXP_DEVCTL2_IDO_REQ_EN},
                                       {"ido_completion", PCI_EXP_DEVCTL2_IDO_CMP_EN},
                                       {"ltr", PCI_EXP_DEVCTL2_LTR_EN}});
  at<LinkCapabilities2>(PCI_EXP_LNKCAP2, {{"crosslink", PCI_EXP_LNKCAP2_CROSSLINK}});
  at<LinkControl2>(PCI_EXP_LNKCTL2, {{"target_speed", PCI_EXP_LNKCTL2_TLS},
                                     {"transmit_margin", PCI_EXP_LNKCTL2_TX_MARGIN},
                                     {"autonomous_speed_disable", PCI_EXP_LNKCTL2_HASD}});
  at<LinkStatus2>(PCI_EXP_LNKSTA2);
  at<SlotCapabilities2>(PCI_EXP_SLTCAP2, {{"in_band_presence_disable", PCI_EXP_SLTCAP2_IBPD}});
}

TEST_CASE("offsets and masks are Linux's: extended capabilities") {
  at<AerUncorrectableStatus>(PCI_ERR_UNCOR_STATUS, {{"data_link_protocol", PCI_ERR_UNC_DLP},
                                                    {"surprise_down", PCI_ERR_UNC_SURPDN},
                                                    {"poisoned_tlp", PCI_ERR_UNC_POISON_TLP},
                                                    {"completion_timeout", PCI_ERR_UNC_COMP_TIME},
                                                    {"unsupported_request", PCI_ERR_UNC_UNSUP},
                                                    {"acs_violation", PCI_ERR_UNC_ACSV},
                                                    {"internal", PCI_ERR_UNC_INTN},
                                                    {"multicast_blocked", PCI_ERR_UNC_MCBTLP},
                                                    {"atomic_egress_blocked", PCI_ERR_UNC_ATOMEG},
                                                    {"prefix_blocked", PCI_ERR_UNC_TLPPRE}});
  at<AerUncorrectableMask>(PCI_ERR_UNCOR_MASK);
  at<AerUncorrectableSeverity>(PCI_ERR_UNCOR_SEVER);
  at<AerCorrectableStatus>(PCI_ERR_COR_STATUS, {{"receiver", PCI_ERR_COR_RCVR},
                                                {"advisory_non_fatal", PCI_ERR_COR_ADV_NFAT},
                                                {"internal", PCI_ERR_COR_INTERNAL},
                                                {"header_log_overflow", PCI_ERR_COR_LOG_OVER}});
  at<AerCorrectableMask>(PCI_ERR_COR_MASK);
  at<AerControl>(PCI_ERR_CAP, {{"ecrc_generation", PCI_ERR_CAP_ECRC_GENE},
                               {"ecrc_check", PCI_ERR_CAP_ECRC_CHKE}});
  at<AerHeaderLog>(PCI_ERR_HEADER_LOG);
  at<AerRootCommand>(PCI_ERR_ROOT_COMMAND, {{"report_fatal", PCI_ERR_ROOT_CMD_FATAL_EN}});
  at<AerRootStatus>(PCI_ERR_ROOT_STATUS, {{"fatal_received", PCI_ERR_ROOT_FATAL_RCV},
                                          {"interrupt_message_number", PCI_ERR_ROOT_AER_IRQ}});
  at<AerErrorSource>(PCI_ERR_ROOT_ERR_SRC);
  at<VirtualChannelCapability1>(PCI_VC_PORT_CAP1, {{"extended_channels", PCI_VC_CAP1_EVCC},
                                                   {"low_priority_channels", PCI_VC_CAP1_LPEVCC},
                                                   {"table_entry_size", PCI_VC_CAP1_ARB_SIZE}});
  at<VirtualChannelCapability2>(PCI_VC_PORT_CAP2, {{"table_offset", PCI_VC_CAP2_ARB_OFF}});
  at<VirtualChannelControl>(PCI_VC_PORT_CTRL, {{"load_table", PCI_VC_PORT_CTRL_LOAD_TABLE}});
  at<VirtualChannelResourceControl>(PCI_VC_RES_CTRL, {{"load_table", PCI_VC_RES_CTRL_LOAD_TABLE},
                                                      {"arbitration", PCI_VC_RES_CTRL_ARB_SELECT},
                                                      {"id", PCI_VC_RES_CTRL_ID},
                                                      {"enable", PCI_VC_RES_CTRL_ENABLE}});
  at<VirtualChannelResourceStatus>(PCI_VC_RES_STATUS,
                                   {{"negotiation_pending", PCI_VC_RES_STATUS_NEGO}});
  at<PowerBudgetingSelect>(PCI_PWR_DSR);
  at<PowerBudgetingData>(PCI_PWR_DATA, {{"value", BITS_READ_BY(PCI_PWR_DATA_BASE)},
                                        {"scale", BITS_READ_BY(PCI_PWR_DATA_SCALE)},
                                        {"substate", BITS_READ_BY(PCI_PWR_DATA_PM_SUB)},
                                        {"state", BITS_READ_BY(PCI_PWR_DATA_PM_STATE)},
                                        {"condition", BITS_READ_BY(PCI_PWR_DATA_TYPE)},
                                        {"rail", BITS_READ_BY(PCI_PWR_DATA_RAIL)}});
  at<PowerBudgetingCapability>(PCI_PWR_CAP,
                               {{"system_allocated", BITS_READ_BY(PCI_PWR_CAP_BUDGET)}});
  at<EventCollectorAssociation>(PCI_RCEC_RCIEP_BITMAP);
  at<EventCollectorBusNumbers>(PCI_RCEC_BUSN, {{"next", BITS_READ_BY(PCI_RCEC_BUSN_NEXT)},
                                               {"last", BITS_READ_BY(PCI_RCEC_BUSN_LAST)}});
  at<VsecHeader>(PCI_VNDR_HEADER, {{"id", BITS_READ_BY(PCI_VNDR_HEADER_ID)},
                                   {"revision", BITS_READ_BY(PCI_VNDR_HEADER_REV)},
                                   {"bytes", BITS_READ_BY(PCI_VNDR_HEADER_LEN)}});
  at<AcsCapability>(PCI_ACS_CAP, {{"source_validation", PCI_ACS_SV},
                                  {"translation_blocking", PCI_ACS_TB},
                                  {"request_redirect", PCI_ACS_RR},
                                  {"completion_redirect", PCI_ACS_CR},
                                  {"upstream_forwarding", PCI_ACS_UF},
                                  {"egress_control", PCI_ACS_EC},
                                  {"direct_translated", PCI_ACS_DT}});
  at<AcsControl>(PCI_ACS_CTRL, {{"request_redirect", PCI_ACS_RR},
                                {"completion_redirect", PCI_ACS_CR},
                                {"egress_control", PCI_ACS_EC}});
  at<AcsEgressVector>(PCI_ACS_EGRESS_CTL_V);
  at<AriCapability>(PCI_ARI_CAP, {{"mfvc_function_groups", PCI_ARI_CAP_MFVC},
                                  {"acs_function_groups", PCI_ARI_CAP_ACS},
                                  {"next_function", BITS_READ_BY(PCI_ARI_CAP_NFN)}});
  at<AriControl>(PCI_ARI_CTRL, {{"function_group", BITS_READ_BY(PCI_ARI_CTRL_FG)}});
  at<AtsCapability>(PCI_ATS_CAP, {{"invalidate_queue_depth", BITS_READ_BY(PCI_ATS_CAP_QDEP)},
                                  {"page_aligned_request", PCI_ATS_CAP_PAGE_ALIGNED}});
  at<AtsControl>(PCI_ATS_CTRL, {{"enable", PCI_ATS_CTRL_ENABLE},
                                {"smallest_translation_unit", BITS_READ_BY(PCI_ATS_CTRL_STU)}});
  at<SrIovCapabilities>(PCI_SRIOV_CAP,
                        {{"vf_migration", PCI_SRIOV_CAP_VFM},
                         {"migration_interrupt_message_number", BITS_READ_BY(PCI_SRIOV_CAP_INTR)}});
  at<SrIovControl>(PCI_SRIOV_CTRL, {{"vf_enable", PCI_SRIOV_CTRL_VFE},
                                    {"vf_memory_space", PCI_SRIOV_CTRL_MSE},
                                    {"ari_hierarchy", PCI_SRIOV_CTRL_ARI}});
  at<SrIovStatus>(PCI_SRIOV_STATUS, {{"vf_migration", PCI_SRIOV_STATUS_VFM}});
  at<SrIovTotalVfs>(PCI_SRIOV_TOTAL_VF);
  at<SrIovNumVfs>(PCI_SRIOV_NUM_VF);
  at<SrIovVfRouting>(PCI_SRIOV_VF_OFFSET);
  at<SrIovVfId>(PCI_SRIOV_VF_DID);
  at<SrIovSystemPageSize>(PCI_SRIOV_SYS_PGSIZE);
  at<SrIovVfBaseAddress>(PCI_SRIOV_BAR);
  at<PriControl>(PCI_PRI_CTRL, {{"enable", PCI_PRI_CTRL_ENABLE}, {"reset", PCI_PRI_CTRL_RESET}});
  at<PriStatus>(PCI_PRI_STATUS, {{"response_failure", PCI_PRI_STATUS_RF},
                                 {"unexpected_group_index", PCI_PRI_STATUS_UPRGI},
                                 {"stopped", PCI_PRI_STATUS_STOPPED},
                                 {"response_pasid_required", PCI_PRI_STATUS_PASID}});
  at<PriAllocation>(PCI_PRI_ALLOC_REQ);
  at<PasidCapability>(PCI_PASID_CAP, {{"execute_permission", PCI_PASID_CAP_EXEC},
                                      {"privileged_mode", PCI_PASID_CAP_PRIV}});
  at<PasidControl>(PCI_PASID_CTRL, {{"enable", PCI_PASID_CTRL_ENABLE}});
  at<ResizableBarCapability>(PCI_REBAR_CAP);
  at<ResizableBarControl>(
      PCI_REBAR_CTRL, {{"bar", PCI_REBAR_CTRL_BAR_IDX}, {"bar_count", PCI_REBAR_CTRL_NBAR_MASK}});
  at<DynamicPowerCapability>(PCI_DPA_CAP, {{"max_substate", PCI_DPA_CAP_SUBSTATE_MASK}});
  at<DynamicPowerAllocation>(PCI_DPA_BASE_SIZEOF);
  at<TphCapability>(PCI_TPH_CAP,
                    {{"table_place", PCI_TPH_CAP_LOC_MASK}, {"table_size", PCI_TPH_CAP_ST_MASK}});
  at<TphSteeringTable>(PCI_TPH_BASE_SIZEOF);
  at<LtrMaxLatency>(PCI_LTR_MAX_SNOOP_LAT, {{"snoop_value", PCI_LTR_VALUE_MASK}});
  CHECK(LtrMaxLatency::snoop_scale.low == PCI_LTR_SCALE_SHIFT);  // libpci redefines the mask.
  at<DpcCapability>(PCI_EXP_DPC_CAP, {{"interrupt_message_number", PCI_EXP_DPC_IRQ},
                                      {"root_port_extensions", PCI_EXP_DPC_CAP_RP_EXT},
                                      {"pio_log_size", PCI_EXP_DPC_RP_PIO_LOG_SIZE}});
  at<DpcControl>(PCI_EXP_DPC_CTL, {{"interrupt", PCI_EXP_DPC_CTL_INT_EN}});
  at<DpcStatus>(PCI_EXP_DPC_STATUS, {{"triggered", PCI_EXP_DPC_STATUS_TRIGGER},
                                     {"reason", PCI_EXP_DPC_STATUS_TRIGGER_RSN},
                                     {"interrupt", PCI_EXP_DPC_STATUS_INTERRUPT},
                                     {"extended_reason", PCI_EXP_DPC_STATUS_TRIGGER_RSN_EXT}});
  at<DpcPioStatus>(PCI_EXP_DPC_RP_PIO_STATUS);
  at<DpcPioMask>(PCI_EXP_DPC_RP_PIO_MASK);
  at<DpcPioSeverity>(PCI_EXP_DPC_RP_PIO_SEVERITY);
  at<DpcPioSystemError>(PCI_EXP_DPC_RP_PIO_SYSERROR);
  at<DpcPioException>(PCI_EXP_DPC_RP_PIO_EXCEPTION);
  at<DpcPioLog>(PCI_EXP_DPC_RP_PIO_HEADER_LOG);
  at<L1SubstatesCapabilities>(PCI_L1SS_CAP,
                              {{"common_mode_restore_us", PCI_L1SS_CAP_CM_RESTORE_TIME},
                               {"power_on_scale", PCI_L1SS_CAP_P_PWR_ON_SCALE},
                               {"power_on_value", PCI_L1SS_CAP_P_PWR_ON_VALUE}});
  at<L1SubstatesControl1>(PCI_L1SS_CTL1, {{"aspm_l1_2", PCI_L1SS_CTL1_ASPM_L1_2},
                                          {"ltr_threshold_value", PCI_L1SS_CTL1_LTR_L12_TH_VALUE},
                                          {"ltr_threshold_scale", PCI_L1SS_CTL1_LTR_L12_TH_SCALE}});
  at<L1SubstatesControl2>(PCI_L1SS_CTL2);
  at<PtmCapability>(PCI_PTM_CAP, {{"requester", PCI_PTM_CAP_REQ},
                                  {"root", PCI_PTM_CAP_ROOT},
                                  {"granularity_ns", PCI_PTM_GRANULARITY_MASK}});
  at<PtmControl>(PCI_PTM_CTRL, {{"enable", PCI_PTM_CTRL_ENABLE}, {"root", PCI_PTM_CTRL_ROOT}});
  at<DvsecHeader1>(PCI_DVSEC_HEADER1, {{"vendor", BITS_READ_BY(PCI_DVSEC_HEADER1_VID)},
                                       {"revision", BITS_READ_BY(PCI_DVSEC_HEADER1_REV)},
                                       {"bytes", BITS_READ_BY(PCI_DVSEC_HEADER1_LEN)}});
  at<DvsecHeader2>(PCI_DVSEC_HEADER2);
  at<DataLinkFeatureCapabilities>(PCI_DLF_CAP, {{"exchange_enable", PCI_DLF_EXCHANGE_ENABLE}});
  at<PhysicalLayer16LaneEqualization>(
      PCI_PL_16GT_LE_CTRL, {{"downstream_preset", PCI_PL_16GT_LE_CTRL_DSP_TX_PRESET_MASK},
                            {"upstream_preset", PCI_PL_16GT_LE_CTRL_USP_TX_PRESET_MASK}});
  at<DoeCapabilities>(PCI_DOE_CAP, {{"interrupt", PCI_DOE_CAP_INT_SUP},
                                    {"interrupt_message_number", PCI_DOE_CAP_INT_MSG_NUM}});
  at<DoeControl>(
      PCI_DOE_CTRL,
      {{"abort", PCI_DOE_CTRL_ABORT}, {"interrupt", PCI_DOE_CTRL_INT_EN}, {"go", PCI_DOE_CTRL_GO}});
  at<DoeStatus>(PCI_DOE_STATUS, {{"busy", PCI_DOE_STATUS_BUSY},
                                 {"interrupt", PCI_DOE_STATUS_INT_STATUS},
                                 {"error", PCI_DOE_STATUS_ERROR},
                                 {"object_ready", PCI_DOE_STATUS_DATA_OBJECT_READY}});
  at<DoeWriteMailbox>(PCI_DOE_WRITE);
  at<DoeReadMailbox>(PCI_DOE_READ);
}

TEST_CASE("capability IDs are Linux's") {
  CHECK(PowerManagement::id == CapabilityId{PCI_CAP_ID_PM, false});
  CHECK(Agp::id == CapabilityId{PCI_CAP_ID_AGP, false});
  CHECK(Vpd::id == CapabilityId{PCI_CAP_ID_VPD, false});
  CHECK(SlotId::id == CapabilityId{PCI_CAP_ID_SLOTID, false});
  CHECK(Msi::id == CapabilityId{PCI_CAP_ID_MSI, false});
  CHECK(HotSwap::id == CapabilityId{PCI_CAP_ID_CHSWP, false});
  CHECK(PciX::id == CapabilityId{PCI_CAP_ID_PCIX, false});
  CHECK(HyperTransport::id == CapabilityId{PCI_CAP_ID_HT, false});
  CHECK(VendorSpecific::id == CapabilityId{PCI_CAP_ID_VNDR, false});
  CHECK(DebugPort::id == CapabilityId{PCI_CAP_ID_DBG, false});
  CHECK(HotPlugController::id == CapabilityId{PCI_CAP_ID_SHPC, false});
  CHECK(BridgeSubsystem::id == CapabilityId{PCI_CAP_ID_SSVID, false});
  CHECK(Express::id == CapabilityId{PCI_CAP_ID_EXP, false});
  CHECK(MsiX::id == CapabilityId{PCI_CAP_ID_MSIX, false});
  CHECK(Sata::id == CapabilityId{PCI_CAP_ID_SATA, false});
  CHECK(AdvancedFeatures::id == CapabilityId{PCI_CAP_ID_AF, false});
  CHECK(EnhancedAllocation::id == CapabilityId{PCI_CAP_ID_EA, false});
  CHECK(PowerBudgeting::id == CapabilityId{PCI_EXT_CAP_ID_PWR, true});
  CHECK(InternalLink::id == CapabilityId{PCI_EXT_CAP_ID_RCILC, true});
  CHECK(MultiFunctionChannel::id == CapabilityId{PCI_EXT_CAP_ID_MFVC, true});
  CHECK(FunctionChannel::id == CapabilityId{PCI_EXT_CAP_ID_VC9, true});
  CHECK(VirtualChannel::id == CapabilityId{PCI_EXT_CAP_ID_VC, true});
  CHECK(Rcrb::id == CapabilityId{PCI_EXT_CAP_ID_RCRB, true});
  CHECK(Acs::id == CapabilityId{PCI_EXT_CAP_ID_ACS, true});
  CHECK(DynamicPower::id == CapabilityId{PCI_EXT_CAP_ID_DPA, true});
  CHECK(ProtocolMultiplexing::id == CapabilityId{PCI_EXT_CAP_ID_PMUX, true});
  CHECK(DataLinkFeature::id == CapabilityId{PCI_EXT_CAP_ID_DLF, true});
}
