// Any text is a journal that survives being written again, or an error with a printable message.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include <pciekit/ops/journal_format.hpp>

using namespace pciekit;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  JournalRecord record;
  try {
    record = parse_journal({reinterpret_cast<const char*>(bytes), size}, "journal");
  } catch (const InputError& error) {
    if (printable(error.what()) != error.what()) std::abort();
    return 0;
  }
  if (parse_journal(format_journal(record), "journal") != record) std::abort();
  return 0;
}
