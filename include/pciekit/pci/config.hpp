// What sets config space apart from other spaces: its size, and how a dead function reads.
#pragma once

#include <cerrno>
#include <cstdint>
#include <string>
#include <system_error>

#include <pciekit/core/space.hpp>
#include <pciekit/core/view.hpp>

namespace pciekit {

inline constexpr Offset header_size = 0x40;
inline constexpr Offset standard_config_size = 0x100;
inline constexpr Offset extended_config_size = 0x1000;

/// The dword of Command and Status. Unlike the IDs, it is never all ones on a live function, not
/// even a virtual one.
inline constexpr Offset presence_dword = 0x04;

/// One read. Throws `Unreadable` if the source lacks even that.
inline bool responds(Space& config) {
  return config.load(presence_dword, Width::dword) != all_ones(Width::dword);
}

/// A load that never takes a dead function's all ones for data, at the cost of one more read when
/// the register does read all ones.
inline std::uint32_t load_live(Space& config, Offset offset, Width width) {
  const std::uint32_t word = config.load(offset, width);
  if (word == all_ones(width) && !responds(config)) throw NotResponding(config.address(), offset);
  return word;
}

/// The error for a write that the system rejected with `error_number`.
inline WriteFailed rejected_write(Address address, Offset offset, int error_number,
                                  const std::string& target = "config space") {
  std::string cause = std::generic_category().message(error_number);
  if (error_number == EPERM) cause = "the kernel is locked down (Secure Boot)";
  if (error_number == EACCES) cause = "permission denied: this needs root";
  return {address, offset, error_number, "cannot write " + target + ": " + cause};
}

/// The `Bus` of config space. It reads by `load_live`, and keeps a capability within its list's
/// part of the space.
class ConfigBus {
 public:
  explicit ConfigBus(Space& config, Offset end = extended_config_size)
      : config_(&config), end_(end) {}

  [[nodiscard]] Space& space() const { return *config_; }

  template <class Word>
  [[nodiscard]] Word load(Offset offset) const {
    require_inside(offset);
    return static_cast<Word>(load_live(*config_, offset, width_of<Word>));
  }

  template <class Word>
  void store(Offset offset, Word value) const {
    require_inside(offset);
    config_->store(offset, width_of<Word>, value);
  }

  template <class Word>
  void update(Offset offset, Word keep, Word set) const {
    require_inside(offset);
    if (config_->try_update(offset, width_of<Word>, keep, set)) return;
    store(offset, static_cast<Word>((load<Word>(offset) & keep) | set));
  }

 private:
  void require_inside(Offset offset) const {
    if (offset < end_) return;
    throw Unreadable(config_->address(), offset, ERANGE,
                     "a capability is malformed: it runs past offset " + hex(end_));
  }

  Space* config_;
  Offset end_;
};

template <class Block>
using ConfigView = View<Block, ConfigBus>;

}  // namespace pciekit
