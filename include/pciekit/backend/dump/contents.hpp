// What a dump holds, and how much it may.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pciekit/backend/dump/stored_config.hpp>
#include <pciekit/pci/function.hpp>

namespace pciekit {

/// Past any of these a dump is refused. The largest servers have a few thousand functions.
namespace dump_limit {
inline constexpr std::size_t bytes = std::size_t{2} << 30;
inline constexpr std::size_t functions = 1 << 17;
inline constexpr std::size_t line = 1 << 16;
/// Text with no title or row in it: what surrounds a dump, or lspci's decoding of one function.
inline constexpr std::size_t other_text = 1 << 24;
inline constexpr std::size_t attributes = 256;  ///< Of one function, or of the machine.
}  // namespace dump_limit

namespace detail {

class StoredAttributes {
 public:
  [[nodiscard]] std::optional<std::string> get(std::string_view name) const {
    for (const auto& [key, value] : entries_) {
      if (key == name) return value;
    }
    return std::nullopt;
  }

  /// False, and no change, if it has another value already.
  bool add(std::string_view name, std::string value) {
    for (const auto& [key, old] : entries_) {
      if (key == name) return old == value;
    }
    entries_.emplace_back(name, std::move(value));
    return true;
  }

  [[nodiscard]] std::size_t size() const { return entries_.size(); }

 private:
  std::vector<std::pair<std::string, std::string>> entries_;
};

struct DumpFunction final : FunctionBackend {
  explicit DumpFunction(Address address) : bytes(address) {}

  Space& config() override { return bytes; }
  std::optional<std::string> attribute(std::string_view name) override {
    return attributes.get(name);
  }

  StoredConfig bytes;
  StoredAttributes attributes;
};

struct DumpContents {
  std::map<Address, DumpFunction> functions;
  StoredAttributes attributes;
};

/// Thrown by the parts of the reader that do not know the file's name or the line's number.
struct BadLine : InputError {
  using InputError::InputError;
};

}  // namespace detail

}  // namespace pciekit
