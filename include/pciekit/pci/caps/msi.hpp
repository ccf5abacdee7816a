// Message Signaled Interrupts (PCIe Base 7.7.1).
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct MsiControl;

struct Msi : StandardCapability<0x05> {
  static constexpr std::string_view name = "msi";
  static constexpr std::string_view title = "Message Signaled Interrupts";

  /// The read-only bits of Control decide which registers exist, and where.
  template <class Block>
  static std::uint32_t variant(const Block& msi) {
    return msi.template read<MsiControl>().raw;
  }
};

enum class MsiVectors : std::uint8_t { one, two, four, eight, sixteen, thirty_two };
constexpr std::string_view to_string(MsiVectors vectors) {
  return label(vectors,
               {"1 vector", "2 vectors", "4 vectors", "8 vectors", "16 vectors", "32 vectors"});
}

PCIEKIT_REGISTER(MsiControl, Msi, 0x02, std::uint16_t) {
  PCIEKIT_FIELD(enable, 0, 0, rw, bool);
  PCIEKIT_FIELD(vectors_capable, 3, 1, ro, MsiVectors);
  PCIEKIT_FIELD(vectors_enabled, 6, 4, rw, MsiVectors);
  PCIEKIT_FIELD(address_64_bit, 7, 7, ro, bool);
  PCIEKIT_FIELD(per_vector_masking, 8, 8, ro, bool);
  PCIEKIT_FIELD(extended_data_capable, 9, 9, ro, bool);
  PCIEKIT_FIELD(extended_data_enable, 10, 10, rw, bool);
};

namespace detail {

/// A 64-bit address moves the registers after it up by a dword.
Offset after_msi_address(const auto& msi, Offset offset) {
  return offset + (MsiControl::address_64_bit.decode(msi.variant()) ? 4 : 0);
}

}  // namespace detail

PCIEKIT_REGISTER(MsiAddress, Msi, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(address, 31, 2, rw, Aligned);
};

PCIEKIT_REGISTER(MsiAddressUpper, Msi, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(address, 31, 0, rw, Hex);

  static bool exists(const auto& msi) { return MsiControl::address_64_bit.decode(msi.variant()); }
};

PCIEKIT_REGISTER(MsiData, Msi, 0x08, std::uint16_t) {
  PCIEKIT_FIELD(value, 15, 0, rw, Hex);

  static Offset locate(const auto& msi, unsigned /*index*/) {
    return detail::after_msi_address(msi, Position::value);
  }
};

PCIEKIT_REGISTER(MsiExtendedData, Msi, 0x0a, std::uint16_t) {
  PCIEKIT_FIELD(value, 15, 0, rw, Hex);

  static bool exists(const auto& msi) {
    return MsiControl::extended_data_capable.decode(msi.variant());
  }
  static Offset locate(const auto& msi, unsigned /*index*/) {
    return detail::after_msi_address(msi, Position::value);
  }
};

PCIEKIT_REGISTER(MsiMask, Msi, 0x0c, std::uint32_t) {
  PCIEKIT_FIELD(vectors, 31, 0, rw, Hex);

  static bool exists(const auto& msi) {
    return MsiControl::per_vector_masking.decode(msi.variant());
  }
  static Offset locate(const auto& msi, unsigned /*index*/) {
    return detail::after_msi_address(msi, Position::value);
  }
  static std::uint32_t implemented_bits(const auto& msi) {
    const MsiVectors capable = MsiControl::vectors_capable.decode(msi.variant());
    if (capable >= MsiVectors::thirty_two) return vectors.mask;
    return (1U << (1U << static_cast<unsigned>(capable))) - 1;
  }
};

PCIEKIT_REGISTER(MsiPending, Msi, 0x10, std::uint32_t) {
  PCIEKIT_FIELD(vectors, 31, 0, ro, Hex);

  static bool exists(const auto& msi) { return MsiMask::exists(msi); }
  static Offset locate(const auto& msi, unsigned /*index*/) {
    return detail::after_msi_address(msi, Position::value);
  }
};

}  // namespace pciekit
