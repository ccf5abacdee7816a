// PCI-X (PCI-X Protocol Addendum 2.0), which has one layout in a bridge and another elsewhere.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/header.hpp>

namespace pciekit {

struct PciX : StandardCapability<0x07> {
  static constexpr std::string_view name = "pci_x";
  static constexpr std::string_view title = "PCI-X";

  static constexpr std::uint32_t bridge_layout = 1;

  static std::uint32_t variant(const auto& pci_x) {
    return pci_x.template other<Header>().get(HeaderType::layout) == HeaderLayout::bridge
               ? bridge_layout
               : 0;
  }
};

enum class PciXReadSize : std::uint8_t { bytes_512, bytes_1024, bytes_2048, bytes_4096 };
constexpr std::string_view to_string(PciXReadSize size) {
  return label(size, {"512 bytes", "1024 bytes", "2048 bytes", "4096 bytes"});
}

enum class PciXSplitCount : std::uint8_t {};
constexpr std::string_view to_string(PciXSplitCount count) {
  return label(count, {"1 transaction", "2 transactions", "3 transactions", "4 transactions",
                       "8 transactions", "12 transactions", "16 transactions", "32 transactions"});
}

enum class PciXCumulativeSize : std::uint8_t {};
constexpr std::string_view to_string(PciXCumulativeSize size) {
  return label(size, {"1 KiB", "2 KiB", "4 KiB", "8 KiB", "16 KiB", "32 KiB", "64 KiB", "128 KiB"});
}

enum class PciXBusMode : std::uint8_t {};
constexpr std::string_view to_string(PciXBusMode mode) {
  return label(mode, {"conventional", "66 MHz", "100 MHz", "133 MHz"});
}

PCIEKIT_REGISTER(PciXCommand, PciX, 0x02, std::uint16_t) {
  PCIEKIT_FIELD(parity_error_recovery, 0, 0, rw, bool);
  PCIEKIT_FIELD(relaxed_ordering, 1, 1, rw, bool, .init = 1);
  PCIEKIT_FIELD(max_read, 3, 2, rw, PciXReadSize);
  PCIEKIT_FIELD(max_split, 6, 4, rw, PciXSplitCount);
  PCIEKIT_FIELD(version, 13, 12, ro, unsigned);

  static bool exists(const auto& pci_x) { return pci_x.variant() != PciX::bridge_layout; }
};

// The lower bits of Status, in both layouts.
#define PCIEKIT_DETAIL_PCI_X_STATUS                              \
  PCIEKIT_FIELD(function, 2, 0, ro, unsigned);                   \
  PCIEKIT_FIELD(device, 7, 3, ro, Hex);                          \
  PCIEKIT_FIELD(bus, 15, 8, ro, Hex);                            \
  PCIEKIT_FIELD(width_64_bit, 16, 16, ro, bool);                 \
  PCIEKIT_FIELD(capable_133_mhz, 17, 17, ro, bool);              \
  PCIEKIT_FIELD(split_completion_discarded, 18, 18, rw1c, bool); \
  PCIEKIT_FIELD(unexpected_split_completion, 19, 19, rw1c, bool)

PCIEKIT_REGISTER(PciXStatus, PciX, 0x04, std::uint32_t) {
  PCIEKIT_DETAIL_PCI_X_STATUS;
  PCIEKIT_FIELD(complex_device, 20, 20, ro, bool);
  PCIEKIT_FIELD(designed_max_read, 22, 21, ro, PciXReadSize);
  PCIEKIT_FIELD(designed_max_split, 25, 23, ro, PciXSplitCount);
  PCIEKIT_FIELD(designed_max_cumulative_read, 28, 26, ro, PciXCumulativeSize);
  PCIEKIT_FIELD(split_completion_error, 29, 29, rw1c, bool);
  PCIEKIT_FIELD(capable_266_mhz, 30, 30, ro, bool);
  PCIEKIT_FIELD(capable_533_mhz, 31, 31, ro, bool);

  static bool exists(const auto& pci_x) { return PciXCommand::exists(pci_x); }
};

PCIEKIT_REGISTER(PciXSecondaryStatus, PciX, 0x02, std::uint16_t) {
  PCIEKIT_FIELD(width_64_bit, 0, 0, ro, bool);
  PCIEKIT_FIELD(capable_133_mhz, 1, 1, ro, bool);
  PCIEKIT_FIELD(split_completion_discarded, 2, 2, rw1c, bool);
  PCIEKIT_FIELD(unexpected_split_completion, 3, 3, rw1c, bool);
  PCIEKIT_FIELD(split_completion_overrun, 4, 4, rw1c, bool);
  PCIEKIT_FIELD(split_request_delayed, 5, 5, rw1c, bool);
  PCIEKIT_FIELD(mode, 9, 6, ro, PciXBusMode);
  PCIEKIT_RESERVED(11, 10, rsvdz);
  PCIEKIT_FIELD(version, 13, 12, ro, unsigned);
  PCIEKIT_FIELD(capable_266_mhz, 14, 14, ro, bool);
  PCIEKIT_FIELD(capable_533_mhz, 15, 15, ro, bool);

  static bool exists(const auto& pci_x) { return pci_x.variant() == PciX::bridge_layout; }
};

PCIEKIT_REGISTER(PciXBridgeStatus, PciX, 0x04, std::uint32_t) {
  PCIEKIT_DETAIL_PCI_X_STATUS;
  PCIEKIT_FIELD(split_completion_overrun, 20, 20, rw1c, bool);
  PCIEKIT_FIELD(split_request_delayed, 21, 21, rw1c, bool);
  PCIEKIT_RESERVED(31, 22, rsvdz);

  static bool exists(const auto& pci_x) { return PciXSecondaryStatus::exists(pci_x); }
};

#undef PCIEKIT_DETAIL_PCI_X_STATUS

/// Upstream, then downstream. The unit is 128 bytes.
PCIEKIT_REGISTER(PciXSplitControl, PciX, 0x08, std::uint32_t, .count = 2) {
  PCIEKIT_FIELD(capacity, 15, 0, ro, unsigned);
  PCIEKIT_FIELD(commitment_limit, 31, 16, rw, unsigned);

  static bool exists(const auto& pci_x) { return PciXSecondaryStatus::exists(pci_x); }
};

/// A write changes the two mode bits only if it sets `update`.
PCIEKIT_REGISTER(PciXEccControl, PciX, 0x08, std::uint32_t, .restore = false) {
  PCIEKIT_FIELD(select_secondary, 0, 0, rw, bool);
  PCIEKIT_FIELD(error_in_other_bank, 1, 1, ro, bool);
  PCIEKIT_FIELD(additional_correctable, 2, 2, rw1c, bool);
  PCIEKIT_FIELD(additional_uncorrectable, 3, 3, rw1c, bool);
  PCIEKIT_FIELD(error_phase, 6, 4, rw1c, unsigned);
  PCIEKIT_FIELD(corrected, 7, 7, ro, bool);
  PCIEKIT_FIELD(syndrome, 15, 8, ro, Hex);
  PCIEKIT_FIELD(first_command, 19, 16, ro, Hex);
  PCIEKIT_FIELD(second_command, 23, 20, ro, Hex);
  PCIEKIT_FIELD(upper_attributes, 27, 24, ro, Hex);
  PCIEKIT_FIELD(update, 28, 28, trigger, bool);
  PCIEKIT_RESERVED(29, 29, rsvdz);
  PCIEKIT_FIELD(correction_disable, 30, 30, rw, bool);
  PCIEKIT_FIELD(ecc_mode, 31, 31, rw, bool);

  static bool exists(const auto& pci_x) {
    return (PciXCommand::exists(pci_x) ? pci_x.get(PciXCommand::version)
                                       : pci_x.get(PciXSecondaryStatus::version)) != 0;
  }
  static Offset locate(const auto& pci_x, unsigned /*index*/) {
    return PciXCommand::exists(pci_x) ? Position::value : 0x10;
  }
};

}  // namespace pciekit
