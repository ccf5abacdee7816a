// Walking and reflecting any 4096 bytes ends, throws nothing and stays within them.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>

#include <pciekit/pci/decode.hpp>
#include <pciekit/pci/standard_catalog.hpp>

namespace {

using namespace pciekit;

class Bytes final : public Space {
 public:
  explicit Bytes(std::span<const std::uint8_t> bytes) : Space({}), bytes_(bytes) {}

 private:
  std::optional<std::uint32_t> do_load(Offset offset, Width width) override {
    if (offset >= bytes_.size()) return std::nullopt;
    return load_little_endian(bytes_.subspan(offset, bytes_in(width)));
  }
  void do_store(Offset /*offset*/, Width /*width*/, std::uint32_t /*value*/) override {
    std::abort();
  }

  std::span<const std::uint8_t> bytes_;
};

void check(const DecodedBlock& block, Offset end) {
  for (const DecodedRegister& each : block.registers) {
    if (each.offset < block.base || each.offset + bytes_in(each.info->width) > end) std::abort();
    for (const FieldInfo& field : each.info->fields) {
      if (each.knows(field)) label_of(field, field.value_in(*each.word));
    }
  }
}

void check(const DecodedFunction& function) {
  check(function.header, standard_config_size);
  for (const auto& capability : function.capabilities) check(capability, capability.id.list_end());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const Catalog& catalog = standard_catalog();
  std::array<std::uint8_t, extended_config_size> bytes{};
  std::copy_n(data, std::min(size, bytes.size()), bytes.begin());
  for (const Offset visible : {header_size, standard_config_size, extended_config_size}) {
    Bytes config(std::span(bytes).first(visible));
    check(decode(config, catalog));
  }
  // A short run seldom builds a chain that leads to a given capability, so one is also laid over
  // the bytes at a place that they pick.
  const CapabilityInfo& pick = catalog.entries()[bytes[0] % catalog.entries().size()];
  const Offset end = pick.id.list_end();
  Bytes config(bytes);
  check(decode_block(*pick.block, config, (bytes[1] * 4U + bytes[2] * 1024U) % end, end), end);
  return 0;
}
