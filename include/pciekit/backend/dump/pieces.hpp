// A file read a piece at a time, so that its size does not matter.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include <pciekit/backend/dump/contents.hpp>
#include <pciekit/posix/file.hpp>

namespace pciekit::detail {

/// Throws `InputError` past `dump_limit::bytes`.
inline void require_dump_size(std::size_t size, std::string_view name) {
  if (size <= dump_limit::bytes) return;
  throw InputError(printable(name) + ": it is longer than the limit of " +
                   std::to_string(dump_limit::bytes >> 30) + " GiB");
}

/// Its members throw `InputError`.
class FilePieces {
 public:
  /// `-` is standard input.
  explicit FilePieces(const std::string& path)
      : name_(path == "-" ? "standard input" : path),
        file_(path == "-" ? posix::File(::dup(STDIN_FILENO)) : posix::File::open(path, O_RDONLY)) {
    struct stat status{};
    if (!file_ || ::fstat(file_.get(), &status) != 0) {
      throw InputError(posix::failure(name_, "open it", errno));
    }
    size_ = static_cast<std::size_t>(status.st_size);
    fill();
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  /// What has been read of it, or its size if that is more.
  [[nodiscard]] std::size_t size() const { return size_ > total_ ? size_ : total_; }
  /// Its start, until `for_each` is called.
  [[nodiscard]] std::string_view head() const { return {buffer_.data(), length_}; }

  /// Gives `take` all of the file, each time as whole lines.
  template <class Take>
  void for_each(const Take& take) {
    while (length_ == buffer_.size()) {
      const std::string_view lines = whole_lines(head());
      take(lines);
      length_ -= lines.size();
      std::memmove(buffer_.data(), buffer_.data() + lines.size(), length_);
      fill();
    }
    take(head());
  }

 private:
  void fill() {
    while (length_ < buffer_.size()) {
      const auto got = file_.read(std::span(buffer_).subspan(length_));
      if (!got) throw InputError(posix::failure(name_, "read it", errno));
      if (*got == 0) break;
      length_ += *got;
      total_ += *got;
    }
  }

  /// Up to the last line ending that more text cannot extend. With none, the reader will refuse it.
  static std::string_view whole_lines(std::string_view text) {
    const std::size_t last = text.find_last_of("\r\n", text.find_last_not_of('\r'));
    return last == std::string_view::npos ? text : text.substr(0, last + 1);
  }

  std::string name_;
  posix::File file_;
  std::string buffer_ = std::string(2 * dump_limit::line, '\0');
  std::size_t length_ = 0;
  std::size_t size_ = 0;
  std::size_t total_ = 0;
};

}  // namespace pciekit::detail
