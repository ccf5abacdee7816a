// --backend libpci. Loading libpci and the libraries that it needs takes longer than most
// subcommands run, so its functions are bound only when that backend is chosen.
#include <memory>
#include <string>

#include <dlfcn.h>

extern "C" {
#include <pci/pci.h>
}

#include "source.hpp"

namespace pciekit::tool {
namespace {

void* libpci_symbol(const char* name) {
  static void* const library = ::dlopen("libpci.so.3", RTLD_NOW | RTLD_LOCAL);
  void* const symbol = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (symbol == nullptr) throw InputError("cannot load libpci.so.3: install it, or use sysfs");
  return symbol;
}

}  // namespace
}  // namespace pciekit::tool

#define PCIEKIT_BOUND_LATE(name) \
  reinterpret_cast<decltype(&::name)>(::pciekit::tool::libpci_symbol(#name))

// NOLINTBEGIN(readability-identifier-naming): they stand in for libpci's functions.
#define pci_alloc PCIEKIT_BOUND_LATE(pci_alloc)
#define pci_cleanup PCIEKIT_BOUND_LATE(pci_cleanup)
#define pci_get_param PCIEKIT_BOUND_LATE(pci_get_param)
#define pci_init PCIEKIT_BOUND_LATE(pci_init)
#define pci_lookup_method PCIEKIT_BOUND_LATE(pci_lookup_method)
#define pci_read_block PCIEKIT_BOUND_LATE(pci_read_block)
#define pci_scan_bus PCIEKIT_BOUND_LATE(pci_scan_bus)
#define pci_set_param PCIEKIT_BOUND_LATE(pci_set_param)
#define pci_write_byte PCIEKIT_BOUND_LATE(pci_write_byte)
#define pci_write_long PCIEKIT_BOUND_LATE(pci_write_long)
#define pci_write_word PCIEKIT_BOUND_LATE(pci_write_word)
// NOLINTEND(readability-identifier-naming)

#include <pciekit/backend/libpci.hpp>

namespace pciekit::tool {

std::unique_ptr<Machine> open_libpci(const Options& options, bool writable) {
  return std::make_unique<LibpciMachine>(
      writable ? Mode::read_write : Mode::read_only,
      options.sysfs ? LibpciOptions::sysfs(*options.sysfs) : LibpciOptions{});
}

}  // namespace pciekit::tool
