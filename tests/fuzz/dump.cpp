// Any bytes are either refused as input, or give a machine whose snapshot reads back the same.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>

#include <pciekit/backend/dump.hpp>
#include <pciekit/backend/snapshot.hpp>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pciekit;
  std::optional<DumpMachine> machine;
  try {
    machine.emplace(DumpMachine::from_text({reinterpret_cast<const char*>(data), size}));
  } catch (const InputError& error) {
    if (printable(error.what()) != error.what()) std::abort();
    return 0;
  }
  const std::string snapshot = snapshot_of(*machine, {.blank_serial_numbers = true});
  auto copy = DumpMachine::from_text(snapshot);
  if (snapshot_of(copy) != snapshot) std::abort();
  return 0;
}
