// Where the originals of changed settings are kept until they are put back.
#pragma once

#include <cerrno>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <pciekit/ops/journal_format.hpp>

namespace pciekit {

inline constexpr std::string_view default_state_folder = "/var/lib/pciekit";

class Journal {
 public:
  /// One that lives in memory, for a simulated machine.
  Journal() = default;

  /// The file `NAME.journal` in `folder`. Nothing is opened or made until it is needed.
  Journal(std::string_view folder, std::string_view name)
      : folder_(folder), stem_(folder_ + '/' + std::string(name)) {}

  Journal(Journal&& other) noexcept
      : folder_(std::move(other.folder_)),
        stem_(std::move(other.stem_)),
        memory_(std::move(other.memory_)),
        lock_(std::exchange(other.lock_, -1)) {}
  ~Journal() {
    if (lock_ >= 0) ::close(lock_);
  }

  /// Its name in a message.
  [[nodiscard]] std::string where() const { return on_disk() ? printable(path()) : "the journal"; }

  /// Keeps other runs out until this object or its process ends. Throws `Refused` if one is in.
  void lock() {
    if (!on_disk() || lock_ >= 0) return;
    ::mkdir(folder_.c_str(), 0755);
    const int file = ::open((stem_ + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0) fail("lock");
    if (::flock(file, LOCK_EX | LOCK_NB) != 0) {
      ::close(file);
      throw Refused(where() + " is in use by another run: try again when that has ended");
    }
    lock_ = file;
  }

  /// Empty if there is none. Needs no lock. Throws `InputError` if it is malformed.
  [[nodiscard]] JournalRecord read() const {
    if (!on_disk()) return memory_;
    const int file = ::open(path().c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0 && errno == ENOENT) return {};
    if (file < 0) fail("read");
    std::string text(1 << 20, '\0');
    const auto length = ::read(file, text.data(), text.size());
    ::close(file);
    if (length < 0) fail("read");
    text.resize(static_cast<std::size_t>(length));
    return parse_journal(text, path());
  }

  /// Replaces it in one step, and returns once that is on disk. No changes leave no file.
  void write(const JournalRecord& record) {
    if (!on_disk()) {
      memory_ = record;
      return;
    }
    lock();
    if (record.changes.empty()) {
      if (::unlink(path().c_str()) != 0 && errno != ENOENT) fail("remove");
      return;
    }
    const std::string text = format_journal(record);
    const int file =
        ::open((stem_ + ".new").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    const bool written = file >= 0 && ::write(file, text.data(), text.size()) == std::ssize(text) &&
                         ::fsync(file) == 0;
    if (file >= 0) ::close(file);
    if (!written || std::rename((stem_ + ".new").c_str(), path().c_str()) != 0) fail("write");
  }

  /// Moves it out of the way, and returns where to.
  std::string set_aside() {
    if (!on_disk()) return where();
    lock();
    const std::string stale = stem_ + ".stale";
    if (std::rename(path().c_str(), stale.c_str()) != 0) fail("set aside");
    return stale;
  }

 private:
  [[nodiscard]] bool on_disk() const { return !stem_.empty(); }
  [[nodiscard]] std::string path() const { return stem_ + ".journal"; }

  [[noreturn]] void fail(const std::string& verb) const {
    const int cause = errno;
    throw Error("cannot " + verb + ' ' + where() + ": " + std::generic_category().message(cause));
  }

  std::string folder_;
  std::string stem_;
  JournalRecord memory_;
  int lock_ = -1;
};

}  // namespace pciekit
