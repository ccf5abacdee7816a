// One PCI function on any backend.
#pragma once

#include <cerrno>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pciekit/core/space.hpp>
#include <pciekit/pci/attributes.hpp>
#include <pciekit/pci/capability.hpp>
#include <pciekit/pci/config.hpp>
#include <pciekit/pci/header.hpp>
#include <pciekit/pci/identity.hpp>
#include <pciekit/pci/walk.hpp>

namespace pciekit {

/// What a backend provides for each function. Different functions may be used from different
/// threads at once.
class FunctionBackend {
 public:
  FunctionBackend() = default;
  FunctionBackend(const FunctionBackend&) = delete;
  FunctionBackend& operator=(const FunctionBackend&) = delete;
  virtual ~FunctionBackend() = default;

  virtual Space& config() = 0;

  /// See `pci/attributes.hpp`.
  virtual std::optional<std::string> attribute(std::string_view /*name*/) { return std::nullopt; }

  virtual void set_attribute(std::string_view name, std::string_view /*value*/) {
    throw WriteFailed(config().address(), 0, EROFS,
                      "cannot write " + std::string(name) + ": this source has no live system");
  }

  /// Programs call `open_bar`, which first checks that the function decodes the BAR.
  virtual std::shared_ptr<Space> map_bar(unsigned index) {
    throw Unreadable(config().address(), 0, ENOTSUP,
                     "this source has no access to BAR " + std::to_string(index));
  }
};

/// A cheap handle, valid as long as its `Machine`.
class Function {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): a simulated device is passed where a function is.
  Function(FunctionBackend& backend) : backend_(&backend), config_(&backend.config()) {}

  [[nodiscard]] Address address() const { return config_->address(); }
  [[nodiscard]] Space& config() const { return *config_; }
  [[nodiscard]] FunctionBackend& backend() const { return *backend_; }

  /// The same function, with config accesses made through `config`: a cache, say.
  [[nodiscard]] Function through(Space& config) const {
    Function copy = *this;
    copy.config_ = &config;
    return copy;
  }

  /// One read.
  [[nodiscard]] bool responding() const { return responds(*config_); }

  /// The registers that all headers share.
  [[nodiscard]] ConfigView<Header> header() const {
    return ConfigView<Header>(ConfigBus(*config_));
  }

  /// The header, if it is of that type.
  [[nodiscard]] std::optional<ConfigView<EndpointHeader>> endpoint() const {
    return header_if<EndpointHeader>(HeaderLayout::endpoint);
  }
  [[nodiscard]] std::optional<ConfigView<BridgeHeader>> bridge() const {
    return header_if<BridgeHeader>(HeaderLayout::bridge);
  }
  [[nodiscard]] std::optional<ConfigView<CardbusHeader>> cardbus() const {
    return header_if<CardbusHeader>(HeaderLayout::cardbus);
  }

  [[nodiscard]] CapabilityRange capabilities(Lists lists = Lists::both) const {
    return CapabilityRange(*config_, lists);
  }

  /// The capability, or nothing if the function is known to lack it. Throws `NotResponding` or
  /// `Unreadable` if that cannot be told. `instance` counts repeats from 0.
  template <Capability C>
  [[nodiscard]] std::optional<ConfigView<C>> find(unsigned instance = 0) const {
    CapabilityWalk walk(*config_, C::id.extended ? Lists::extended : Lists::standard);
    while (const auto entry = walk.next()) {
      const auto view = view_if<C>(*entry);
      if (view && instance-- == 0) return view;
    }
    walk.require_complete();
    return std::nullopt;
  }

  /// As `find`, but throws `Refused` if the function lacks it.
  template <Capability C>
  [[nodiscard]] ConfigView<C> require() const {
    if (const auto view = find<C>()) return *view;
    throw Refused(to_string(address()) + ": it has no " + std::string(C::title) + " capability");
  }

  /// A view of the entry of a walk, if that is a `C`.
  template <Capability C>
  [[nodiscard]] std::optional<ConfigView<C>> view_if(const CapabilityEntry& entry) const {
    if (entry.id != C::id) return std::nullopt;
    const ConfigView<C> view(ConfigBus(*config_, C::id.list_end()), entry.offset);
    if constexpr (requires { C::matches(view); }) {
      if (!C::matches(view)) return std::nullopt;
    }
    return view;
  }

  /// The IDs that the OS holds, which cost no bus access and are right for a VF; else the
  /// registers, as they read.
  [[nodiscard]] Identity identity() const {
    const auto vendor = hex_attribute<std::uint16_t>(attribute::vendor);
    const auto device = hex_attribute<std::uint16_t>(attribute::device);
    const auto code = hex_attribute<std::uint32_t>(attribute::class_code);
    const std::uint32_t ids =
        vendor && device ? 0 : config_->load(Identification::Position::value, Width::dword);
    return {vendor.value_or(Identification::vendor.decode(ids)),
            device.value_or(Identification::device.decode(ids)),
            code ? *code : config_->load(ClassCode::Position::value, Width::dword) >> 8};
  }

  [[nodiscard]] std::optional<std::string> attribute(std::string_view name) const {
    return backend_->attribute(name);
  }

  /// Throws `WriteFailed` if the OS rejects it.
  void set_attribute(std::string_view name, std::string_view value) const {
    backend_->set_attribute(name, value);
  }

  /// "" if none is bound; nothing if the source cannot know.
  [[nodiscard]] std::optional<std::string> driver() const { return attribute(attribute::driver); }
  [[nodiscard]] std::optional<unsigned> iommu_group() const {
    return parse_number<unsigned>(attribute(attribute::iommu_group).value_or(""));
  }
  [[nodiscard]] std::optional<unsigned> numa_node() const {
    return parse_number<unsigned>(attribute(attribute::numa_node).value_or(""));
  }

 private:
  template <class Block>
  [[nodiscard]] std::optional<ConfigView<Block>> header_if(HeaderLayout layout) const {
    if (header().get(HeaderType::layout) != layout) return std::nullopt;
    return ConfigView<Block>(ConfigBus(*config_));
  }

  template <class T>
  [[nodiscard]] std::optional<T> hex_attribute(std::string_view name) const {
    const auto text = attribute(name);
    return text ? parse_hex<T>(*text) : std::nullopt;
  }

  FunctionBackend* backend_;
  Space* config_;
};

}  // namespace pciekit
