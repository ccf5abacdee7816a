// The encodings that the PCI Express capability and its extensions use.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <pciekit/core/field.hpp>

namespace pciekit {

enum class PortType : std::uint8_t {
  endpoint = 0,
  legacy_endpoint = 1,
  root_port = 4,
  upstream_port = 5,
  downstream_port = 6,
  express_to_pci_bridge = 7,
  pci_to_express_bridge = 8,
  integrated_endpoint = 9,
  event_collector = 10,
};
constexpr std::string_view to_string(PortType type) {
  return label(
      type, {"endpoint", "legacy endpoint", "", "", "root port", "upstream port", "downstream port",
             "PCIe to PCI bridge", "PCI to PCIe bridge", "integrated endpoint", "event collector"});
}

/// Whether the port is the upper end of a link.
constexpr bool faces_downstream(PortType type) {
  return type == PortType::root_port || type == PortType::downstream_port ||
         type == PortType::pci_to_express_bridge;
}

constexpr bool has_link(PortType type) {
  return type != PortType::integrated_endpoint && type != PortType::event_collector;
}

constexpr bool has_root_registers(PortType type) {
  return type == PortType::root_port || type == PortType::event_collector;
}

enum class PayloadSize : std::uint8_t {
  bytes_128,
  bytes_256,
  bytes_512,
  bytes_1024,
  bytes_2048,
  bytes_4096,
};
constexpr std::string_view to_string(PayloadSize size) {
  return label(size,
               {"128 bytes", "256 bytes", "512 bytes", "1024 bytes", "2048 bytes", "4096 bytes"});
}

enum class LinkSpeed : std::uint8_t { unknown, gt_2_5, gt_5, gt_8, gt_16, gt_32, gt_64 };
constexpr std::string_view to_string(LinkSpeed speed) {
  return label(speed, {"", "2.5 GT/s", "5 GT/s", "8 GT/s", "16 GT/s", "32 GT/s", "64 GT/s"});
}

/// A link as it could run, or as it does.
struct Link {
  LinkSpeed speed = LinkSpeed::unknown;
  unsigned lanes = 0;

  friend constexpr bool operator==(Link, Link) = default;
};

enum class Aspm : std::uint8_t { none, l0s, l1, l0s_and_l1 };
constexpr std::string_view to_string(Aspm aspm) {
  return label(aspm, {"none", "L0s", "L1", "L0s and L1"});
}

enum class L0sLatency : std::uint8_t {};
constexpr std::string_view to_string(L0sLatency latency) {
  return label(latency,
               {"<64 ns", "<128 ns", "<256 ns", "<512 ns", "<1 us", "<2 us", "<4 us", "unlimited"});
}

enum class L1Latency : std::uint8_t {};
constexpr std::string_view to_string(L1Latency latency) {
  return label(latency,
               {"<1 us", "<2 us", "<4 us", "<8 us", "<16 us", "<32 us", "<64 us", "unlimited"});
}

enum class PowerScale : std::uint8_t {};
constexpr std::string_view to_string(PowerScale scale) {
  return label(scale, {"1 W", "0.1 W", "0.01 W", "0.001 W"});
}

/// At a scale of 1 W, values from 0xf0 count from 250 W in steps of 25 W. Nothing for 0xff there,
/// which stands for any power above 600 W.
constexpr std::optional<unsigned> milliwatts_of(unsigned value, PowerScale scale) {
  constexpr unsigned first_step = 0xf0;
  if (scale == PowerScale{} && value == 0xff) return std::nullopt;
  if (scale == PowerScale{} && value >= first_step) return 250'000 + 25'000 * (value - first_step);
  unsigned milliwatts = value * 1000;
  for (auto tenths = static_cast<unsigned>(scale); tenths > 0; --tenths) milliwatts /= 10;
  return milliwatts;
}

enum class FlitLinkWidth : std::uint8_t { x1, x2, x4, x8, x16, dynamic = 7 };
constexpr std::string_view to_string(FlitLinkWidth width) {
  return label(width, {"x1", "x2", "x4", "x8", "x16", "", "", "dynamic"});
}

enum class CompletionBoundary : std::uint8_t { bytes_64, bytes_128 };
constexpr std::string_view to_string(CompletionBoundary boundary) {
  return label(boundary, {"64 bytes", "128 bytes"});
}

enum class Indicator : std::uint8_t { on = 1, blink, off };
constexpr std::string_view to_string(Indicator indicator) {
  return label(indicator, {"", "on", "blink", "off"});
}

enum class CompletionTimeout : std::uint8_t {};
constexpr std::string_view to_string(CompletionTimeout timeout) {
  return label(timeout, {"50 us to 50 ms", "50 us to 100 us", "1 ms to 10 ms", "", "",
                         "16 ms to 55 ms", "65 ms to 210 ms", "", "", "260 ms to 900 ms",
                         "1 s to 3.5 s", "", "", "4 s to 13 s", "17 s to 64 s"});
}

enum class ObffSupport : std::uint8_t { none, message, wake, message_and_wake };
constexpr std::string_view to_string(ObffSupport support) {
  return label(support, {"none", "message", "WAKE#", "message and WAKE#"});
}

enum class ObffSignal : std::uint8_t { off, message_a, message_b, wake };
constexpr std::string_view to_string(ObffSignal signal) {
  return label(signal, {"off", "message A", "message B", "WAKE#"});
}

enum class DeEmphasis : std::uint8_t { minus_6_db, minus_3_5_db };
constexpr std::string_view to_string(DeEmphasis level) {
  return label(level, {"-6 dB", "-3.5 dB"});
}

}  // namespace pciekit
