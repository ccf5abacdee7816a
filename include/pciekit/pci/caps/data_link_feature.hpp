// Data Link Feature (PCIe Base 7.7.4).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/express_types.hpp>

namespace pciekit {

struct DataLinkFeature : ExtendedCapability<0x0025> {
  static constexpr std::string_view name = "data_link_feature";
  static constexpr std::string_view title = "Data Link Feature";
};

#define PCIEKIT_DETAIL_DATA_LINK_FEATURES               \
  PCIEKIT_FIELD(scaled_flow_control, 0, 0, ro, bool);   \
  PCIEKIT_FIELD(immediate_readiness, 1, 1, ro, bool);   \
  PCIEKIT_FIELD(extended_channels, 4, 2, ro, unsigned); \
  PCIEKIT_FIELD(l0p_exit_latency, 7, 5, ro, L1Latency)

PCIEKIT_REGISTER(DataLinkFeatureCapabilities, DataLinkFeature, 0x04, std::uint32_t) {
  PCIEKIT_DETAIL_DATA_LINK_FEATURES;
  PCIEKIT_FIELD(exchange_enable, 31, 31, ro, bool);
};

/// What the other end of the link offers.
PCIEKIT_REGISTER(DataLinkFeatureStatus, DataLinkFeature, 0x08, std::uint32_t) {
  PCIEKIT_DETAIL_DATA_LINK_FEATURES;
  PCIEKIT_FIELD(valid, 31, 31, ro, bool);
};

#undef PCIEKIT_DETAIL_DATA_LINK_FEATURES

}  // namespace pciekit
