// The config headers of types 0, 1 and 2 (PCIe Base 7.5.1, PC Card Standard).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/core/register.hpp>

namespace pciekit {

/// What the three types share.
struct Header {
  static constexpr std::string_view name = "header";
  static constexpr std::string_view title = "Header";
};

struct EndpointHeader : Extends<Header> {
  static constexpr std::string_view title = "Type 0 header";
};

struct BridgeHeader : Extends<Header> {
  static constexpr std::string_view title = "Type 1 header";
};

struct CardbusHeader : Extends<Header> {
  static constexpr std::string_view title = "Type 2 header";
};

enum class HeaderLayout : std::uint8_t { endpoint, bridge, cardbus };
constexpr std::string_view to_string(HeaderLayout layout) {
  return label(layout, {"endpoint", "PCI bridge", "CardBus bridge"});
}

enum class DevselTiming : std::uint8_t { fast, medium, slow };
constexpr std::string_view to_string(DevselTiming timing) {
  return label(timing, {"fast", "medium", "slow"});
}

enum class Intx : std::uint8_t { none, a, b, c, d };
constexpr std::string_view to_string(Intx pin) {
  return label(pin, {"none", "INTA", "INTB", "INTC", "INTD"});
}

PCIEKIT_REGISTER(Identification, Header, 0x00, std::uint32_t, .name = "id") {
  PCIEKIT_FIELD(vendor, 15, 0, ro, Hex);
  PCIEKIT_FIELD(device, 31, 16, ro, Hex);
};

PCIEKIT_REGISTER(Command, Header, 0x04, std::uint16_t) {
  PCIEKIT_FIELD(io_space, 0, 0, rw, bool);
  PCIEKIT_FIELD(memory_space, 1, 1, rw, bool);
  PCIEKIT_FIELD(bus_master, 2, 2, rw, bool);
  PCIEKIT_FIELD(special_cycles, 3, 3, rw, bool);
  PCIEKIT_FIELD(memory_write_and_invalidate, 4, 4, rw, bool);
  PCIEKIT_FIELD(vga_palette_snoop, 5, 5, rw, bool);
  PCIEKIT_FIELD(parity_error_response, 6, 6, rw, bool);
  PCIEKIT_FIELD(stepping, 7, 7, rw, bool);
  PCIEKIT_FIELD(serr, 8, 8, rw, bool);
  PCIEKIT_FIELD(fast_back_to_back, 9, 9, rw, bool);
  PCIEKIT_FIELD(interrupt_disable, 10, 10, rw, bool);
};

// The upper bits of Status, which a bridge repeats for its secondary side.
#define PCIEKIT_DETAIL_BUS_STATUS(system_error)              \
  PCIEKIT_FIELD(capable_66_mhz, 5, 5, ro, bool);             \
  PCIEKIT_FIELD(user_definable_features, 6, 6, ro, bool);    \
  PCIEKIT_FIELD(fast_back_to_back_capable, 7, 7, ro, bool);  \
  PCIEKIT_FIELD(master_data_parity_error, 8, 8, rw1c, bool); \
  PCIEKIT_FIELD(devsel_timing, 10, 9, ro, DevselTiming);     \
  PCIEKIT_FIELD(signaled_target_abort, 11, 11, rw1c, bool);  \
  PCIEKIT_FIELD(received_target_abort, 12, 12, rw1c, bool);  \
  PCIEKIT_FIELD(received_master_abort, 13, 13, rw1c, bool);  \
  PCIEKIT_FIELD(system_error, 14, 14, rw1c, bool);           \
  PCIEKIT_FIELD(detected_parity_error, 15, 15, rw1c, bool)

PCIEKIT_REGISTER(Status, Header, 0x06, std::uint16_t) {
  PCIEKIT_FIELD(immediate_readiness, 0, 0, ro, bool);
  PCIEKIT_RESERVED(2, 1, rsvdz);
  PCIEKIT_FIELD(interrupt, 3, 3, ro, bool);
  PCIEKIT_FIELD(capabilities_list, 4, 4, ro, bool);
  PCIEKIT_DETAIL_BUS_STATUS(signaled_system_error);
};

PCIEKIT_REGISTER(ClassCode, Header, 0x08, std::uint32_t, .name = "class") {
  PCIEKIT_FIELD(revision, 7, 0, ro, Hex);
  PCIEKIT_FIELD(programming_interface, 15, 8, ro, Hex);
  PCIEKIT_FIELD(sub_class, 23, 16, ro, Hex);
  PCIEKIT_FIELD(base_class, 31, 24, ro, Hex);
};

PCIEKIT_REGISTER(CacheLineSize, Header, 0x0c, std::uint8_t) {
  PCIEKIT_FIELD(dwords, 7, 0, rw, unsigned);
};

PCIEKIT_REGISTER(LatencyTimer, Header, 0x0d, std::uint8_t) {
  PCIEKIT_FIELD(clocks, 7, 0, rw, unsigned);
};

PCIEKIT_REGISTER(HeaderType, Header, 0x0e, std::uint8_t) {
  PCIEKIT_FIELD(layout, 6, 0, ro, HeaderLayout);
  PCIEKIT_FIELD(multi_function, 7, 7, ro, bool);
};

PCIEKIT_REGISTER(Bist, Header, 0x0f, std::uint8_t) {
  PCIEKIT_FIELD(completion_code, 3, 0, ro, unsigned);
  PCIEKIT_FIELD(start, 6, 6, trigger, bool);
  PCIEKIT_FIELD(capable, 7, 7, ro, bool);
};

PCIEKIT_REGISTER(InterruptLine, Header, 0x3c, std::uint8_t) {
  PCIEKIT_FIELD(line, 7, 0, rw, unsigned);
};

PCIEKIT_REGISTER(InterruptPin, Header, 0x3d, std::uint8_t) { PCIEKIT_FIELD(pin, 7, 0, ro, Intx); };

// Type 0.

/// What a BAR's bits mean depends on its kind and on the BAR before it: see `pci/bar.hpp`.
PCIEKIT_REGISTER(BaseAddress, EndpointHeader, 0x10, std::uint32_t, .count = 6) {
  PCIEKIT_FIELD(value, 31, 0, rw, Hex);
};

PCIEKIT_REGISTER(CardbusCisPointer, EndpointHeader, 0x28, std::uint32_t) {
  PCIEKIT_FIELD(pointer, 31, 0, ro, Hex);
};

PCIEKIT_REGISTER(Subsystem, EndpointHeader, 0x2c, std::uint32_t) {
  PCIEKIT_FIELD(vendor, 15, 0, ro, Hex);
  PCIEKIT_FIELD(device, 31, 16, ro, Hex);
};

#define PCIEKIT_DETAIL_EXPANSION_ROM                    \
  PCIEKIT_FIELD(enable, 0, 0, rw, bool);                \
  PCIEKIT_FIELD(validation_status, 3, 1, ro, unsigned); \
  PCIEKIT_FIELD(validation_details, 7, 4, ro, Hex);     \
  PCIEKIT_FIELD(address, 31, 11, rw, Aligned)

PCIEKIT_REGISTER(ExpansionRom, EndpointHeader, 0x30, std::uint32_t) {
  PCIEKIT_DETAIL_EXPANSION_ROM;
};

PCIEKIT_REGISTER(CapabilitiesPointer, EndpointHeader, 0x34, std::uint8_t) {
  PCIEKIT_FIELD(first, 7, 2, ro, Aligned);
};

PCIEKIT_REGISTER(BusTiming, EndpointHeader, 0x3e, std::uint16_t) {
  PCIEKIT_FIELD(minimum_grant, 7, 0, ro, unsigned);
  PCIEKIT_FIELD(maximum_latency, 15, 8, ro, unsigned);
};

// Type 1.

PCIEKIT_REGISTER(BridgeBaseAddress, BridgeHeader, 0x10, std::uint32_t, .count = 2,
                 .name = "base_address") {
  PCIEKIT_FIELD(value, 31, 0, rw, Hex);
};

#define PCIEKIT_DETAIL_BUS_NUMBERS             \
  PCIEKIT_FIELD(primary, 7, 0, rw, Hex);       \
  PCIEKIT_FIELD(secondary, 15, 8, rw, Hex);    \
  PCIEKIT_FIELD(subordinate, 23, 16, rw, Hex); \
  PCIEKIT_FIELD(secondary_latency_timer, 31, 24, rw, unsigned)

PCIEKIT_REGISTER(BusNumbers, BridgeHeader, 0x18, std::uint32_t) { PCIEKIT_DETAIL_BUS_NUMBERS; };

/// Bits 15:12 of the window's first and last address.
PCIEKIT_REGISTER(IoWindow, BridgeHeader, 0x1c, std::uint16_t) {
  PCIEKIT_FIELD(address_32_bit, 0, 0, ro, bool);
  PCIEKIT_FIELD(base, 7, 4, rw, Hex);
  PCIEKIT_FIELD(limit, 15, 12, rw, Hex);
};

PCIEKIT_REGISTER(SecondaryStatus, BridgeHeader, 0x1e, std::uint16_t) {
  PCIEKIT_RESERVED(4, 0, rsvdz);
  PCIEKIT_DETAIL_BUS_STATUS(received_system_error);
};

/// Bits 31:20 of the window's first and last address.
PCIEKIT_REGISTER(MemoryWindow, BridgeHeader, 0x20, std::uint32_t) {
  PCIEKIT_FIELD(base, 15, 4, rw, Hex);
  PCIEKIT_FIELD(limit, 31, 20, rw, Hex);
};

PCIEKIT_REGISTER(PrefetchableWindow, BridgeHeader, 0x24, std::uint32_t) {
  PCIEKIT_FIELD(address_64_bit, 0, 0, ro, bool);
  PCIEKIT_FIELD(base, 15, 4, rw, Hex);
  PCIEKIT_FIELD(limit, 31, 20, rw, Hex);
};

PCIEKIT_REGISTER(PrefetchableBaseUpper, BridgeHeader, 0x28, std::uint32_t) {
  PCIEKIT_FIELD(address, 31, 0, rw, Hex);
};

PCIEKIT_REGISTER(PrefetchableLimitUpper, BridgeHeader, 0x2c, std::uint32_t) {
  PCIEKIT_FIELD(address, 31, 0, rw, Hex);
};

PCIEKIT_REGISTER(IoWindowUpper, BridgeHeader, 0x30, std::uint32_t) {
  PCIEKIT_FIELD(base, 15, 0, rw, Hex);
  PCIEKIT_FIELD(limit, 31, 16, rw, Hex);
};

PCIEKIT_REGISTER(BridgeCapabilitiesPointer, BridgeHeader, 0x34, std::uint8_t,
                 .name = "capabilities_pointer") {
  PCIEKIT_FIELD(first, 7, 2, ro, Aligned);
};

PCIEKIT_REGISTER(BridgeExpansionRom, BridgeHeader, 0x38, std::uint32_t, .name = "expansion_rom") {
  PCIEKIT_DETAIL_EXPANSION_ROM;
};

PCIEKIT_REGISTER(BridgeControl, BridgeHeader, 0x3e, std::uint16_t) {
  PCIEKIT_FIELD(parity_error_response, 0, 0, rw, bool);
  PCIEKIT_FIELD(serr, 1, 1, rw, bool);
  PCIEKIT_FIELD(isa, 2, 2, rw, bool);
  PCIEKIT_FIELD(vga, 3, 3, rw, bool);
  PCIEKIT_FIELD(vga_16_bit_decode, 4, 4, rw, bool);
  PCIEKIT_FIELD(master_abort_mode, 5, 5, rw, bool);
  PCIEKIT_FIELD(secondary_bus_reset, 6, 6, rw, bool, .restore = false);
  PCIEKIT_FIELD(fast_back_to_back, 7, 7, rw, bool);
  PCIEKIT_FIELD(primary_discard_timeout, 8, 8, rw, bool);
  PCIEKIT_FIELD(secondary_discard_timeout, 9, 9, rw, bool);
  PCIEKIT_FIELD(discard_timer_status, 10, 10, rw1c, bool);
  PCIEKIT_FIELD(discard_timer_serr, 11, 11, rw, bool);
  PCIEKIT_RESERVED(15, 12, rsvdp);
};

// Type 2.

PCIEKIT_REGISTER(CardbusSocketAddress, CardbusHeader, 0x10, std::uint32_t,
                 .name = "socket_address") {
  PCIEKIT_FIELD(address, 31, 12, rw, Aligned);
};

PCIEKIT_REGISTER(CardbusCapabilitiesPointer, CardbusHeader, 0x14, std::uint8_t,
                 .name = "capabilities_pointer") {
  PCIEKIT_FIELD(first, 7, 2, ro, Aligned);
};

PCIEKIT_REGISTER(CardbusSecondaryStatus, CardbusHeader, 0x16, std::uint16_t,
                 .name = "secondary_status") {
  PCIEKIT_RESERVED(4, 0, rsvdz);
  PCIEKIT_DETAIL_BUS_STATUS(received_system_error);
};

PCIEKIT_REGISTER(CardbusBusNumbers, CardbusHeader, 0x18, std::uint32_t, .name = "bus_numbers") {
  PCIEKIT_DETAIL_BUS_NUMBERS;
};

PCIEKIT_REGISTER(CardbusMemoryBase, CardbusHeader, 0x1c, std::uint32_t, .count = 2, .stride = 8,
                 .name = "memory_base") {
  PCIEKIT_FIELD(address, 31, 12, rw, Aligned);
};

PCIEKIT_REGISTER(CardbusMemoryLimit, CardbusHeader, 0x20, std::uint32_t, .count = 2, .stride = 8,
                 .name = "memory_limit") {
  PCIEKIT_FIELD(address, 31, 12, rw, Aligned);
};

PCIEKIT_REGISTER(CardbusIoBase, CardbusHeader, 0x2c, std::uint32_t, .count = 2, .stride = 8,
                 .name = "io_base") {
  PCIEKIT_FIELD(address_32_bit, 0, 0, ro, bool);
  PCIEKIT_FIELD(address, 31, 2, rw, Aligned);
};

PCIEKIT_REGISTER(CardbusIoLimit, CardbusHeader, 0x30, std::uint32_t, .count = 2, .stride = 8,
                 .name = "io_limit") {
  PCIEKIT_FIELD(address, 31, 2, rw, Aligned);
};

PCIEKIT_REGISTER(CardbusControl, CardbusHeader, 0x3e, std::uint16_t, .name = "bridge_control") {
  PCIEKIT_FIELD(parity_error_response, 0, 0, rw, bool);
  PCIEKIT_FIELD(serr, 1, 1, rw, bool);
  PCIEKIT_FIELD(isa, 2, 2, rw, bool);
  PCIEKIT_FIELD(vga, 3, 3, rw, bool);
  PCIEKIT_FIELD(master_abort_mode, 5, 5, rw, bool);
  PCIEKIT_FIELD(cardbus_reset, 6, 6, rw, bool, .restore = false);
  PCIEKIT_FIELD(interrupt_16_bit, 7, 7, rw, bool);
  PCIEKIT_FIELD(prefetch_memory_0, 8, 8, rw, bool);
  PCIEKIT_FIELD(prefetch_memory_1, 9, 9, rw, bool);
  PCIEKIT_FIELD(write_posting, 10, 10, rw, bool);
};

PCIEKIT_REGISTER(CardbusSubsystem, CardbusHeader, 0x40, std::uint32_t, .name = "subsystem") {
  PCIEKIT_FIELD(vendor, 15, 0, ro, Hex);
  PCIEKIT_FIELD(device, 31, 16, ro, Hex);
};

PCIEKIT_REGISTER(CardbusLegacyAddress, CardbusHeader, 0x44, std::uint32_t,
                 .name = "legacy_address") {
  PCIEKIT_FIELD(address, 31, 1, rw, Aligned);
};

#undef PCIEKIT_DETAIL_BUS_STATUS
#undef PCIEKIT_DETAIL_BUS_NUMBERS
#undef PCIEKIT_DETAIL_EXPANSION_ROM

}  // namespace pciekit
