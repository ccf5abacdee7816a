// Where the originals of changed settings are kept until they are put back.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>

#include <sys/file.h>

#include <pciekit/ops/journal_format.hpp>
#include <pciekit/posix/file.hpp>

namespace pciekit {

/// Where the command keeps its journals. A journal holds for one boot, as does this folder.
inline constexpr std::string_view default_state_folder = "/run/pciekit";

class Journal {
 public:
  /// One that lives in memory, for a simulated machine.
  Journal() = default;

  /// The file `NAME.journal` in `folder`. Nothing is opened or made until it is needed.
  Journal(std::string_view folder, std::string_view name)
      : folder_(folder), stem_(folder_ + '/' + std::string(name)) {}

  /// Its name in a message.
  [[nodiscard]] std::string where() const { return on_disk() ? printable(path()) : "the journal"; }

  /// Keeps other runs out until this object or its process ends. Throws `Refused` if one is in.
  void lock() {
    if (!on_disk() || lock_) return;
    if (::mkdir(folder_.c_str(), 0755) != 0 && errno != EEXIST) fail("make its folder");
    // Private, because whoever can open it can hold it.
    posix::File file = posix::File::open(stem_ + ".lock", O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
    if (!file || ::flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) fail("lock it");
      throw Refused(where() + " is in use by another run: try again when that has ended");
    }
    lock_ = std::move(file);
  }

  /// Empty if there is none. Needs no lock. Throws `InputError` if it is malformed.
  [[nodiscard]] JournalRecord read() const {
    if (!on_disk()) return memory_;
    const auto text = posix::read_file(path(), longest);
    return text ? parse_journal(*text, path()) : JournalRecord{};
  }

  /// Replaces it in one step, and returns once that is on disk. No changes leave no file.
  void write(const JournalRecord& record) {
    lock();
    if (!on_disk()) {
      memory_ = record;
    } else if (record.changes.empty()) {
      posix::remove_file(path());
    } else {
      posix::replace_file(path(), format_journal(record));
    }
  }

  /// Moves it out of the way, and returns where to.
  std::string set_aside() {
    lock();
    memory_ = {};
    if (!on_disk()) return where();
    std::string stale = stem_ + ".stale";
    if (std::rename(path().c_str(), stale.c_str()) != 0) fail("set it aside");
    return stale;
  }

 private:
  static constexpr std::size_t longest = 16 << 20;

  [[nodiscard]] bool on_disk() const { return !stem_.empty(); }
  [[nodiscard]] std::string path() const { return stem_ + ".journal"; }

  [[noreturn]] void fail(std::string_view action) const {
    const int cause = errno;
    throw Error(posix::failure(path(), action, cause) +
                (cause == EACCES ? ": this needs root" : ""));
  }

  std::string folder_;
  std::string stem_;
  JournalRecord memory_;
  posix::File lock_;
};

}  // namespace pciekit
