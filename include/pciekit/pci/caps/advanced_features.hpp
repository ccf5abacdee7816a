// Advanced Features: Function Level Reset for conventional PCI functions.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct AdvancedFeatures : StandardCapability<0x13> {
  static constexpr std::string_view name = "advanced_features";
  static constexpr std::string_view title = "Advanced Features";
};

PCIEKIT_REGISTER(AdvancedFeaturesLength, AdvancedFeatures, 0x02, std::uint8_t) {
  PCIEKIT_FIELD(bytes, 7, 0, ro, unsigned, .init = 6);
};

PCIEKIT_REGISTER(AdvancedFeaturesCapabilities, AdvancedFeatures, 0x03, std::uint8_t) {
  PCIEKIT_FIELD(transactions_pending, 0, 0, ro, bool);
  PCIEKIT_FIELD(function_level_reset, 1, 1, ro, bool);
};

PCIEKIT_REGISTER(AdvancedFeaturesControl, AdvancedFeatures, 0x04, std::uint8_t) {
  PCIEKIT_FIELD(initiate_flr, 0, 0, trigger, bool);
};

PCIEKIT_REGISTER(AdvancedFeaturesStatus, AdvancedFeatures, 0x05, std::uint8_t) {
  PCIEKIT_FIELD(transactions_pending, 0, 0, ro, bool);
};

}  // namespace pciekit
