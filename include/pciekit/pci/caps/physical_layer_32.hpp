// Physical Layer 32.0 GT/s (PCIe Base 7.7.6).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/caps/express_of.hpp>

namespace pciekit {

struct PhysicalLayer32 : ExtendedCapability<0x002a> {
  static constexpr std::string_view name = "physical_layer_32";
  static constexpr std::string_view title = "Physical Layer 32 GT/s";
};

enum class ModifiedTsUsage : std::uint8_t { express, training_set_messages, alternate_protocol };
constexpr std::string_view to_string(ModifiedTsUsage usage) {
  return label(usage, {"PCI Express", "training set messages", "alternate protocol"});
}

enum class LinkBehavior : std::uint8_t {};
constexpr std::string_view to_string(LinkBehavior behavior) {
  return label(behavior, {"full equalization", "equalization bypass", "no equalization",
                          "modified training sets"});
}

PCIEKIT_REGISTER(PhysicalLayer32Capabilities, PhysicalLayer32, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(equalization_bypass, 0, 0, ro, bool);
  PCIEKIT_FIELD(no_equalization, 1, 1, ro, bool);
  PCIEKIT_FIELD(modified_ts_express, 8, 8, ro, bool);
  PCIEKIT_FIELD(modified_ts_messages, 9, 9, ro, bool);
  PCIEKIT_FIELD(modified_ts_alternate_protocol, 10, 10, ro, bool);
};

PCIEKIT_REGISTER(PhysicalLayer32Control, PhysicalLayer32, 0x08, std::uint32_t,
                 .reset_by = Reset::power) {
  PCIEKIT_FIELD(equalization_bypass_disable, 0, 0, rw, bool);
  PCIEKIT_FIELD(no_equalization_disable, 1, 1, rw, bool);
  PCIEKIT_FIELD(modified_ts_usage, 10, 8, rw, ModifiedTsUsage);
};

PCIEKIT_REGISTER(PhysicalLayer32Status, PhysicalLayer32, 0x0c, std::uint32_t,
                 .reset_by = Reset::power) {
  PCIEKIT_FIELD(equalization_complete, 0, 0, ro, bool);
  PCIEKIT_FIELD(equalization_phase_1, 1, 1, ro, bool);
  PCIEKIT_FIELD(equalization_phase_2, 2, 2, ro, bool);
  PCIEKIT_FIELD(equalization_phase_3, 3, 3, ro, bool);
  PCIEKIT_FIELD(equalization_request, 4, 4, rw1c, bool);
  PCIEKIT_FIELD(modified_ts_received, 5, 5, ro, bool);
  PCIEKIT_FIELD(received_behavior, 7, 6, ro, LinkBehavior);
  PCIEKIT_FIELD(precoding, 8, 8, ro, bool);
  PCIEKIT_FIELD(precoding_request, 9, 9, ro, bool);
  PCIEKIT_FIELD(no_equalization_received, 10, 10, ro, bool);
  PCIEKIT_RESERVED(31, 11, rsvdz);
};

/// Here and in the next register: as received, then as transmitted.
PCIEKIT_REGISTER(PhysicalLayer32ModifiedTs1, PhysicalLayer32, 0x10, std::uint32_t, .count = 2,
                 .stride = 8) {
  PCIEKIT_FIELD(usage, 2, 0, ro, ModifiedTsUsage);
  PCIEKIT_FIELD(information, 15, 3, ro, Hex);
  PCIEKIT_FIELD(vendor, 31, 16, ro, Hex);
};

PCIEKIT_REGISTER(PhysicalLayer32ModifiedTs2, PhysicalLayer32, 0x14, std::uint32_t, .count = 2,
                 .stride = 8) {
  PCIEKIT_FIELD(information, 23, 0, ro, Hex);
  PCIEKIT_FIELD(negotiation_status, 25, 24, ro, unsigned);
};

PCIEKIT_REGISTER(PhysicalLayer32LaneEqualization, PhysicalLayer32, 0x20, std::uint8_t) {
  PCIEKIT_FIELD(downstream_preset, 3, 0, ro, unsigned);
  PCIEKIT_FIELD(upstream_preset, 7, 4, ro, unsigned);

  static unsigned elements(const auto& block) { return detail::lane_count(block); }
};

}  // namespace pciekit
