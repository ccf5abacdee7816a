// Any text is either no address, with a printable error, or one that survives being written out.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include <pciekit/core/error.hpp>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pciekit;
  try {
    const Address address = address_of({reinterpret_cast<const char*>(data), size});
    if (Address::parse(to_string(address)) != address) std::abort();
    if (Address::from_routing_id(address.domain, address.routing_id()) != address) std::abort();
  } catch (const InputError& error) {
    if (printable(error.what()) != error.what()) std::abort();
  }
  return 0;
}
