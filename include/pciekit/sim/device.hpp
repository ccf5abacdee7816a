// One simulated function.
#pragma once

#include <array>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pciekit/pci/bar.hpp>
#include <pciekit/pci/function.hpp>
#include <pciekit/pci/header_info.hpp>
#include <pciekit/sim/flr.hpp>
#include <pciekit/sim/registers.hpp>

namespace pciekit::sim {

/// Its config space, BARs, attributes and faults. It converts to a `Function`.
class Device final : public Registers, public FunctionBackend {
 public:
  /// A header and nothing else: no capability, and no BAR.
  Device(Wire& wire, Address address, Identity identity, HeaderLayout layout)
      : Registers(wire, address, extended_config_size), identity_(identity) {
    attach(header_info(layout), 0, header_end(layout));
    set(Identification::vendor(identity.vendor), Identification::device(identity.device),
        HeaderType::layout(layout));
    memory().store(ClassCode::Position::value, Width::dword, identity.class_code << 8);
    for (unsigned index = 0; index < bar_count(layout); ++index) implement_only(bar_at(index), 0);
    if (declares<ExpansionRom>()) implement_only(offset_of<ExpansionRom>(), 0);
    if (declares<BridgeExpansionRom>()) implement_only(offset_of<BridgeExpansionRom>(), 0);
    intercept([this](Transaction& transaction) { return silenced(transaction); });
  }

  // Building.

  /// Adds a capability after the others, with the given fields set, and returns its offset.
  /// Give the fields that decide its size here, so that the next one leaves room.
  template <Capability C, class... F>
  Offset add(Assignment<F>... assignments) {
    const Offset first = C::id.extended ? standard_config_size : header_end(layout());
    const Offset last = C::id.extended ? last_extended_ : last_standard_;
    return add_at<C>(((last == 0 ? first : end_of_block(last)) + 0xf) & ~Offset{0xf},
                     assignments...);
  }

  template <Capability C, class... F>
  Offset add_at(Offset base, Assignment<F>... assignments) {
    link(C::id, base);
    attach(block_info<C>, base, C::id.list_end());
    // Twice, because an assignment can bring a register into being, and the other way round.
    for (int pass = 0; pass < 2; ++pass) {
      initialize_last();
      (set_in(base, 0, assignments), ...);
    }
    return base;
  }

  /// Adds a BAR that answers sizing as hardware does. Returns what lies behind it, to which blocks
  /// can be attached.
  Registers& add_bar(const Bar& bar) {
    const std::uint64_t size = bar.size.value_or(0);
    const unsigned slots = bar.kind == BarKind::memory_64 ? 2 : 1;
    if (!std::has_single_bit(size) || size < 4 || bar.address % size != 0 ||
        bar.index + slots > bar_count(layout())) {
      throw Error(to_string(address()) + ": a BAR needs a free index, a size that is a power of " +
                  "two, and an address aligned to it");
    }
    const std::uint64_t decoded = ~(size - 1);
    const auto low = static_cast<std::uint32_t>(bar.address) |
                     MemoryBar::io_space(bar.kind == BarKind::io).bits |
                     MemoryBar::address_64_bit(slots == 2).bits |
                     MemoryBar::prefetchable(bar.prefetchable).bits;
    place_bar(bar.index, low, static_cast<std::uint32_t>(decoded));
    if (slots == 2) {
      place_bar(bar.index + 1, static_cast<std::uint32_t>(bar.address >> 32),
                static_cast<std::uint32_t>(decoded >> 32));
    }
    bars_.at(bar.index) = {bar.address,
                           std::make_shared<Registers>(wire(), address(), size, bar.index, this)};
    return *bars_.at(bar.index).contents;
  }

  /// What lies behind a BAR that was added.
  Registers& bar(unsigned index) { return *require_bar(index); }

  /// Creates or replaces an attribute, as the OS would: see `pci/attributes.hpp`.
  void give_attribute(std::string_view name, std::string value) {
    attributes_[std::string(name)].value = std::move(value);
  }

  /// Has `handler` take the writes to an attribute, in place of storing them.
  void on_attribute(std::string_view name, std::function<void(std::string_view)> handler) {
    attributes_[std::string(name)].on_write = std::move(handler);
  }

  /// Calls `hook` after each reset.
  void on_reset(std::function<void(Reset)> hook) { reset_hooks_.push_back(std::move(hook)); }

  // Events and faults.

  /// Resets config space and the blocks behind the BARs, at once.
  void reset(Reset kind) {
    reset_fields(kind);
    for (const auto& bar : bars_) {
      if (bar.contents) bar.contents->reset_fields(kind);
    }
    for (const auto& hook : reset_hooks_) hook(kind);
  }

  /// The faults and the record of its Function Level Resets.
  Flr& flr() { return flr_; }

  std::optional<ResetQuirk> reset_quirk() {
    return pciekit::reset_quirk(identity_, get(ClassCode::revision));
  }

  /// Writes succeed and change nothing, as under a hypervisor that filters them.
  void drop_writes(bool drop = true) { drops_writes_ = drop; }

  /// Config writes and the opening of BARs fail: with `EPERM` as under lockdown, or `EACCES` as for
  /// a user. 0 ends it.
  void reject_writes(int error_number = EPERM) { write_error_ = error_number; }

  /// Only the first `size` bytes of config space can be read: 64 without privilege.
  void limit_view(Offset size) { view_size_ = size; }

  /// One byte cannot be read, as where a dump lacks it.
  void hide(Offset offset) {
    hidden_.resize(extended_config_size);
    hidden_.at(offset) = 1;
  }

  /// After `accesses` more, it reads all ones and takes no write.
  void remove(std::size_t accesses = 0) { accesses_left_ = accesses; }

  // As a backend.

  Space& config() override { return *this; }

  std::optional<std::string> attribute(std::string_view name) override {
    const auto found = attributes_.find(name);
    if (found != attributes_.end() && found->second.value) return found->second.value;
    if (name == attribute::vendor) return "0x" + hex(identity_.vendor, 4);
    if (name == attribute::device) return "0x" + hex(identity_.device, 4);
    if (name == attribute::class_code) return "0x" + hex(identity_.class_code, 6);
    if (name == attribute::resource) return resources();
    return std::nullopt;
  }

  void set_attribute(std::string_view name, std::string_view value) override {
    if (write_error_ == EACCES) throw rejected_write(address(), 0, EACCES, std::string(name));
    const auto found = attributes_.find(name);
    if (found == attributes_.end()) throw rejected_write(address(), 0, ENOENT, std::string(name));
    if (found->second.on_write) return found->second.on_write(value);
    give_attribute(name, std::string(value));
  }

  std::shared_ptr<Space> map_bar(unsigned index) override {
    if (write_error_ != EPERM && write_error_ != EACCES) return require_bar(index);
    throw Unreadable(
        address(), 0, write_error_,
        "cannot map BAR " + std::to_string(index) +
            (write_error_ == EPERM ? ": the kernel is locked down" : ": it needs root"));
  }

  [[nodiscard]] Unreadable why_unreadable(Offset offset) const override {
    if (view_size_ != header_size) return Registers::why_unreadable(offset);
    return {address(), offset, EACCES,
            "only the first 64 bytes of config space can be read: the rest needs root"};
  }

 private:
  struct Attribute {
    std::optional<std::string> value;
    std::function<void(std::string_view)> on_write;
  };

  struct Window {
    std::uint64_t address = 0;
    std::shared_ptr<Registers> contents;
  };

  static constexpr Offset bar_at(unsigned index) {
    return BaseAddress::Position::value + Offset{4} * index;
  }

  HeaderLayout layout() { return get(HeaderType::layout); }

  std::optional<std::uint32_t> do_load(Offset offset, Width width) override {
    if (offset >= view_size_) return std::nullopt;
    for (Offset byte = 0; !hidden_.empty() && byte < bytes_in(width); ++byte) {
      if (hidden_.at(offset + byte) != 0) return std::nullopt;
    }
    return Registers::do_load(offset, width);
  }

  void written(const Transaction& write) override {
    if (layout() != HeaderLayout::endpoint) return;
    if (!flr_.triggered_by(write, has_fault(reset_quirk(), FlrFault::unadvertised))) return;
    flr_.begin();
    reset(Reset::function);
  }

  bool silenced(Transaction& transaction) {
    if (transaction.write && !transaction.bar && write_error_ != 0) {
      throw rejected_write(address(), transaction.offset, write_error_);
    }
    if (accesses_left_ == 0U) return true;
    if (accesses_left_) --*accesses_left_;
    if (flr_.swallows(transaction)) return true;
    return (transaction.write && drops_writes_) || (transaction.bar && !get(Command::memory_space));
  }

  void link(CapabilityId id, Offset base) {
    const Offset first = id.extended ? standard_config_size : header_size;
    if (base % 4 != 0 || base < first || base >= id.list_end()) {
      throw Error(to_string(address()) + ": no capability of this kind fits at " + hex(base));
    }
    const auto dwords = static_cast<std::uint32_t>(base / 4);
    if (id.extended) {
      // The list starts at 100 whatever lies there: an empty word serves as a null capability.
      if (base != first)
        set_in(last_extended_ != 0 ? last_extended_ : first, 0, ExtendedLink::next(dwords));
      set_in(base, 0, ExtendedLink::id(id.number));
      set_in(base, 0, ExtendedLink::version(1));
      last_extended_ = base;
      return;
    }
    if (last_standard_ != 0) {
      set_in(last_standard_, 0, StandardLink::next(dwords));
    } else {
      memory().store(capabilities_pointer(layout()), Width::byte, dwords * 4);
      set(Status::capabilities_list(true));
    }
    set_in(base, 0, StandardLink::id(id.number));
    last_standard_ = base;
  }

  void place_bar(unsigned index, std::uint32_t value, std::uint32_t decoded) {
    memory().store(bar_at(index), Width::dword, value);
    implement_only(bar_at(index), decoded);
  }

  const std::shared_ptr<Registers>& require_bar(unsigned index) {
    if (index < bars_.size() && bars_.at(index).contents) return bars_.at(index).contents;
    throw Unreadable(address(), 0, ENOENT, "it has no BAR " + std::to_string(index));
  }

  std::string resources() {
    std::string text;
    for (const auto& [start, contents] : bars_) {
      const std::uint64_t end = contents ? start + contents->memory().size() - 1 : 0;
      text += (text.empty() ? "0x" : "\n0x") + hex(start, 16) + " 0x" + hex(end, 16) + " 0x0";
    }
    return text;
  }

  Identity identity_;
  Flr flr_{*this};
  Offset last_standard_ = 0;
  Offset last_extended_ = 0;
  std::array<Window, options_of<BaseAddress>.count> bars_;
  std::map<std::string, Attribute, std::less<>> attributes_;
  std::vector<std::function<void(Reset)>> reset_hooks_;
  bool drops_writes_ = false;
  int write_error_ = 0;
  Offset view_size_ = extended_config_size;
  std::vector<std::uint8_t> hidden_;
  std::optional<std::size_t> accesses_left_;
};

}  // namespace pciekit::sim
