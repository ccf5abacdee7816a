// One open file of /dev/pciekit, attached to one function.
#pragma once

#include <cerrno>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <sys/ioctl.h>

#include <pciekit/backend/kmod_uapi.h>
#include <pciekit/backend/sysfs_tree.hpp>
#include <pciekit/core/space.hpp>
#include <pciekit/posix/file.hpp>

namespace pciekit::kmod {

inline constexpr const char* device_path = "/dev/pciekit";

/// One step of a batch. A read or an update leaves the word that it read in `value`.
using Access = ::pciekit_access;

/// `space` is the index of a BAR, or by default config space.
constexpr Access read(Offset offset, Width width, std::uint8_t space = PCIEKIT_CONFIG) {
  return {offset, 0, 0, PCIEKIT_READ, space, static_cast<std::uint8_t>(width), {}};
}

constexpr Access write(Offset offset, Width width, std::uint32_t value,
                       std::uint8_t space = PCIEKIT_CONFIG) {
  return {offset, value, 0, PCIEKIT_WRITE, space, static_cast<std::uint8_t>(width), {}};
}

/// Writes `(old & keep) | set`. Leave RW1C bits out of `keep`.
constexpr Access update(Offset offset, Width width, std::uint32_t keep, std::uint32_t set,
                        std::uint8_t space = PCIEKIT_CONFIG) {
  return {offset,
          set & all_ones(width),
          keep & all_ones(width),
          PCIEKIT_UPDATE,
          space,
          static_cast<std::uint8_t>(width),
          {}};
}

/// What an error of the module means, and what to do about it.
inline std::string explain(int error_number) {
  switch (error_number) {
    case EACCES:
      return "permission denied: this needs root, with CAP_SYS_ADMIN and CAP_SYS_RAWIO";
    case EPERM:
      return "the kernel is locked down (Secure Boot)";
    case ENXIO:
      return "it is not among the module's targets. Load pciekit again with it in targets=";
    case ENODEV:
      return "the function has been removed, or does not respond";
    case EROFS:
      return "the machine was opened read-only. Open it with Mode::read_write";
    case EPROTO:
      return "the module that is loaded has another version than this program";
    case ERANGE:
      return "the offset lies past the end";
    case ENOENT:
      return "it has no such memory BAR";
    case EBUSY:
      return "a driver or another claim holds it, or driver_override reserves it";
    case EIO:
      return "memory decoding is off, or it is not in D0";
    case EOPNOTSUPP:
      return "it has no plain PCI Express FLR";
    default:
      return std::generic_category().message(error_number);
  }
}

/// Throws `Error` if the module is not loaded, or this process may not use it.
inline posix::File open_device(Mode mode) {
  posix::File file = posix::File::open(device_path, mode == Mode::read_write ? O_RDWR : O_RDONLY);
  if (file) return file;
  const int cause = errno;
  throw Error(std::string("cannot open ") + device_path + ": " +
              (cause == ENOENT ? "the module is not loaded. Run 'modprobe pciekit targets=ADDRESS'"
               : cause == EACCES ? explain(cause)
                                 : std::generic_category().message(cause)));
}

/// Its calls return 0 or an `errno` value. If the module would not attach it, they all give that.
class Link {
 public:
  Link(Address address, Mode mode) : file_(open_device(mode)) {
    pciekit_attach request{PCIEKIT_API_VERSION,
                           address.domain,
                           address.bus,
                           static_cast<std::uint8_t>(address.routing_id()),
                           0,
                           0};
    refusal_ = call(PCIEKIT_ATTACH, &request);
    config_size_ = request.config_size;
    if (refusal_ != 0) file_ = {};
  }

  [[nodiscard]] Offset config_size() const { return config_size_; }

  struct Outcome {
    int error_number;
    std::size_t done;
  };

  /// One system call.
  [[nodiscard]] Outcome run(std::span<Access> accesses) const {
    if (accesses.empty()) return {refusal_, 0};
    if (accesses.size() > PCIEKIT_MAX_BATCH) return {E2BIG, 0};
    pciekit_batch batch{reinterpret_cast<std::uintptr_t>(accesses.data()),
                        static_cast<std::uint32_t>(accesses.size()), 0};
    const int error_number = call(PCIEKIT_BATCH, &batch);
    return {error_number, batch.done};
  }

  [[nodiscard]] int call(unsigned long command, void* argument = nullptr) const {
    if (refusal_ != 0) return refusal_;
    if (::ioctl(file_.get(), command, argument) == 0) return 0;
    return errno == EBADF ? EROFS : errno;  // As the other backends report it.
  }

 private:
  posix::File file_;
  int refusal_ = 0;
  Offset config_size_ = 0;
};

}  // namespace pciekit::kmod
