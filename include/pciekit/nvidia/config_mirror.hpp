// The window in BAR 0 on a GPU's own config space.
#pragma once

#include <cerrno>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include <pciekit/core/space.hpp>
#include <pciekit/pci/config.hpp>

namespace pciekit::nvidia {

/// BAR 0 is accessed in dwords. A narrower read is cut from one; a narrower write is refused,
/// because writing its neighbour back would clear the status bits there.
class ConfigMirror final : public Space {
 public:
  ConfigMirror(std::shared_ptr<Space> bar, Offset base)
      : Space(bar->address()), bar_(std::move(bar)), base_(base) {}

 private:
  std::optional<std::uint32_t> do_load(Offset offset, Width width) override {
    if (offset >= extended_config_size) return std::nullopt;
    const auto dword = bar_->try_load(base_ + offset / 4 * 4, Width::dword);
    if (!dword) return std::nullopt;
    return *dword >> (offset % 4 * 8) & all_ones(width);
  }

  void do_store(Offset offset, Width width, std::uint32_t value) override {
    if (offset >= extended_config_size || width != Width::dword) {
      throw WriteFailed(address(), offset, EINVAL,
                        "the config mirror takes only whole dwords, below offset 1000");
    }
    bar_->store(base_ + offset, width, value);
  }

  std::shared_ptr<Space> bar_;
  Offset base_;
};

}  // namespace pciekit::nvidia
