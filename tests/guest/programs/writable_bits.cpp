// Tries to flip each bit of the header, PCI Express and ACS registers of every function, and prints
// those that took the write though no declaration makes them writable. For the QEMU guest alone.
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include <pciekit/backend/sysfs.hpp>
#include <pciekit/pci/caps/acs.hpp>
#include <pciekit/pci/caps/express.hpp>
#include <pciekit/pci/header_info.hpp>

using namespace pciekit;

namespace {

struct Byte {
  std::string name;
  std::uint32_t writable = 0;
  std::uint32_t spared = 0;  ///< Declared writable, and a flip would start an action.
  std::uint32_t never_written_back = 0;
};

using Bytes = std::array<Byte, extended_config_size>;

Bytes declared_bytes(const BlockInfo& block, Space& config, Offset base, Offset end) {
  Bytes bytes;
  for_each_register(block, config, base, end, [&](PlacedRegister placed) {
    std::uint32_t writable = 0;
    std::uint32_t spared =
        placed.info == &register_info<SlotControl> ? SlotControl::power_off.mask : 0;
    for (const FieldInfo& field : placed.info->fields) {
      if (field.access == Access::ro || field.reserved()) continue;
      writable |= field.mask;
      if (field.access != Access::rw || !field.restore) spared |= field.mask;
    }
    for (Offset i = 0; i < bytes_in(placed.info->width); ++i) {
      bytes.at(placed.offset + i) = {std::string(placed.info->name), writable >> 8 * i,
                                     spared >> 8 * i,
                                     placed.info->masks.never_written_back >> 8 * i};
    }
  });
  return bytes;
}

/// Returns how many bits that are declared writable took the write.
unsigned probe(const BlockInfo& block, Space& config, Offset base, Offset size) {
  const Bytes bytes = declared_bytes(block, config, base, base + size);
  unsigned confirmed = 0;
  for (Offset offset = base; offset < base + size; ++offset) {
    const Byte& byte = bytes.at(offset);
    std::uint32_t undeclared = 0;
    for (std::uint32_t bit = 1; bit < 0x100; bit <<= 1) {
      if ((byte.spared & bit) != 0) continue;
      const std::uint32_t before = config.load(offset, Width::byte);
      const std::uint32_t kept = before & ~byte.never_written_back;
      config.store(offset, Width::byte, (kept & ~bit) | (~before & bit));
      const bool flipped = ((config.load(offset, Width::byte) ^ before) & bit) != 0;
      config.store(offset, Width::byte, kept);
      if (flipped && (byte.writable & bit) != 0) ++confirmed;
      if (flipped && (byte.writable & bit) == 0) undeclared |= bit;
    }
    if (undeclared == 0) continue;
    std::printf("undeclared %s+%s %s %s %s\n", std::string(block.name).c_str(),
                hex(offset - base, 2).c_str(), hex(undeclared, 2).c_str(),
                byte.name.empty() ? "-" : byte.name.c_str(), to_string(config.address()).c_str());
  }
  return confirmed;
}

}  // namespace

int main() {
  if (!std::filesystem::exists("/case.sh")) {
    std::puts("this writes to every PCI function, so it runs only under tests/guest/run");
    return EXIT_FAILURE;
  }
  SysfsMachine machine(Mode::read_write);
  unsigned header = 0;
  unsigned express = 0;
  unsigned acs = 0;
  for (const Function function : machine.functions()) {
    Space& config = function.config();
    if (const auto view = function.find<Express>()) {
      express += probe(block_info<Express>, config, view->base(),
                       view->has<DeviceControl2>() ? 0x3c : 0x14);
    }
    if (const auto view = function.find<Acs>())
      acs += probe(block_info<Acs>, config, view->base(), 8);
    header += probe(header_info(function.header().get(HeaderType::layout)), config, 0, header_size);
  }
  std::printf("confirmed header %u\nconfirmed express %u\nconfirmed acs %u\n", header, express,
              acs);
}
