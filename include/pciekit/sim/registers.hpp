// A simulated space whose behaviour follows from the declarations of the blocks in it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <pciekit/core/reflect.hpp>
#include <pciekit/core/space.hpp>
#include <pciekit/sim/memory.hpp>
#include <pciekit/sim/wire.hpp>

namespace pciekit::sim {

/// As a `Space` it is what the code under test sees: only RW bits take a write, a 1 clears an RW1C
/// bit, a trigger reads 0, undeclared bytes are read-only, and every access is traced.
/// `set`, `get` and `memory` are the test's back door, which is not traced and obeys no mask.
class Registers : public Space {
 public:
  /// A BAR's accesses also pass the interceptors of its `owner`.
  Registers(Wire& wire, Address address, Offset size, std::optional<unsigned> bar = std::nullopt,
            const Registers* owner = nullptr)
      : Space(address), wire_(&wire), bar_(bar), owner_(owner), memory_(address, size) {}

  [[nodiscard]] Clock& clock() const { return wire_->clock; }
  [[nodiscard]] Memory& memory() { return memory_; }

  /// Gives the bytes from `base` the behaviour of `Block`, and their values after a reset.
  template <class Block>
  void attach(Offset base = 0) {
    attach(block_info<Block>, base, memory_.size());
    initialize_last();
  }

  /// As above, but keeps the bytes as they are.
  void attach(const BlockInfo& block, Offset base, Offset end) {
    blocks_.push_back({&block, base, end});
  }

  /// Whether an attached block declares `R`.
  template <class R>
  [[nodiscard]] bool declares() const {
    return find_base(register_info<R>).has_value();
  }

  /// Where `R` lies, in the first block that declares it.
  template <class R>
  [[nodiscard]] Offset offset_of(unsigned index = 0) {
    return locate(register_info<R>, base_of(register_info<R>), index);
  }

  /// Sets fields of any kind, in any registers.
  template <class... F>
  void set(Assignment<F>... assignments) {
    set_element(0, assignments...);
  }

  /// As `set`, in one element of an array.
  template <class... F>
  void set_element(unsigned index, Assignment<F>... assignments) {
    (assign(register_info<typename F::Register>, std::nullopt, index, F::mask, assignments.bits),
     ...);
  }

  /// As `set_element`, in the block at `base`: for a block that is repeated.
  template <class F>
  void set_in(Offset base, unsigned index, Assignment<F> assignment) {
    assign(register_info<typename F::Register>, base, index, F::mask, assignment.bits);
  }

  template <class R>
  [[nodiscard]] Value<R> value(unsigned index = 0) {
    return {static_cast<typename R::Word>(word_of(register_info<R>, index))};
  }

  template <class F>
  [[nodiscard]] typename F::Type get(const F& /*field*/, unsigned index = 0) {
    return F::decode(word_of(register_info<typename F::Register>, index));
  }

  /// Wires the other bits of the register at `offset` to the values that they have.
  void implement_only(Offset offset, std::uint32_t bits) { implemented_[offset] = bits; }

  /// Calls `hook(Value<R>)` after each write to `R`, with what was written, triggers included.
  template <class R, class Hook>
  void on_write(Hook hook, unsigned index = 0) {
    using Word = typename R::Word;
    hooks_.push_back({offset_of<R>(index), width_of<Word>, [hook](std::uint32_t word) mutable {
                        hook(Value<R>{static_cast<Word>(word)});
                      }});
  }

  void intercept(Interceptor interceptor) { interceptors_.push_back(std::move(interceptor)); }

  /// Returns each field that a reset of this kind affects to its initial value.
  void reset_fields(Reset kind) {
    for (const Attached& block : blocks_) {
      for_each_placed(block, [&](const PlacedRegister& placed, Site site) {
        std::uint32_t lost = 0;
        for (const FieldInfo& field : placed.info->fields) {
          if (field.access != Access::ro && field.reset_by <= kind) lost |= field.mask;
        }
        replace(placed.offset, placed.info->width, lost & implemented(placed, site),
                placed.info->init);
      });
    }
  }

 protected:
  [[nodiscard]] Wire& wire() const { return *wire_; }

  /// The offset just past the last register of the block at `base`.
  Offset end_of_block(Offset base) {
    Offset end = base + 4;
    for (const Attached& block : blocks_) {
      if (block.base != base) continue;
      for_each_placed(block, [&](const PlacedRegister& placed, Site /*site*/) {
        if (placed.offset >= end) end = placed.offset + bytes_in(placed.info->width);
      });
    }
    return end;
  }

  /// Gives the registers of the block attached last their values after a reset.
  void initialize_last() {
    const Attached& block = blocks_.back();
    for (const RegisterInfo* info : block.info->registers) {
      if (info->init == 0) continue;
      for_each_element(*info, block.info->site(memory_, block.base), block.end,
                       [&](const PlacedRegister& placed) {
                         replace(placed.offset, info->width, info->init, info->init);
                       });
    }
  }

  std::optional<std::uint32_t> do_load(Offset offset, Width width) override {
    const auto stored = memory_.try_load(offset, width);
    if (!stored) return std::nullopt;
    Transaction read{address(), bar_, false, offset, width, all_ones(width), clock().now()};
    if (!intercepted(read)) read.value = memory_.load(offset, width);
    wire_->trace.push_back(read);
    return read.value & all_ones(width);
  }

  void do_store(Offset offset, Width width, std::uint32_t value) override {
    Transaction write{address(), bar_, true, offset, width, value, clock().now()};
    const bool dropped = intercepted(write);
    wire_->trace.push_back(write);
    if (dropped) return;
    take(write);
    written(write);
  }

  /// Called when a write has reached the registers and their hooks.
  virtual void written(const Transaction& /*write*/) {}

 private:
  struct Attached {
    const BlockInfo* info;
    Offset base;
    Offset end;
  };

  struct WriteHook {
    Offset offset;
    Width width;
    std::function<void(std::uint32_t)> call;
  };

  /// The bits of a word at offset `from`, as they fall in a word at offset `to`.
  static std::uint32_t realign(std::uint32_t bits, Offset from, Offset to, Width width) {
    if (from / 4 != to / 4) return 0;
    return bits << (from % 4 * 8) >> (to % 4 * 8) & all_ones(width);
  }

  bool intercepted(Transaction& transaction) {
    const auto ended_by = [&](const std::vector<Interceptor>& interceptors) {
      for (const Interceptor& interceptor : interceptors) {  // NOLINT(readability-use-anyofallof)
        if (interceptor(transaction)) return true;
      }
      return false;
    };
    return ended_by(wire_->interceptors) ||
           (owner_ != nullptr && ended_by(owner_->interceptors_)) || ended_by(interceptors_);
  }

  void take(const Transaction& write) {
    std::uint32_t writable = 0;
    std::uint32_t clearable = 0;
    for (const Attached& block : blocks_) {
      if (write.offset + 4 <= block.base || write.offset >= block.end) continue;
      for_each_placed(block, [&](const PlacedRegister& placed, Site site) {
        if (placed.offset / 4 != write.offset / 4) return;
        const auto here = [&](std::uint32_t bits) {
          return realign(bits & implemented(placed, site), placed.offset, write.offset,
                         write.width);
        };
        writable |= here(placed.info->masks.read_write);
        clearable |= here(placed.info->masks.write_to_clear);
      });
    }
    replace(write.offset, write.width, writable | (clearable & write.value),
            write.value & writable);
    for (const WriteHook& hook : hooks_) {
      if (realign(all_ones(write.width), write.offset, hook.offset, hook.width) == 0) continue;
      hook.call(realign(write.value, write.offset, hook.offset, hook.width));
    }
  }

  template <class Visitor>
  void for_each_placed(const Attached& block, Visitor visit) {
    try {
      const Site site = block.info->site(memory_, block.base);
      for (const RegisterInfo* info : block.info->registers) {
        for_each_element(*info, site, block.end,
                         [&](PlacedRegister placed) { visit(placed, site); });
      }
    } catch (const Unreadable&) {  // NOLINT(bugprone-empty-catch)
      // A block that a dump cut short: the rest of it stays read-only.
    }
  }

  [[nodiscard]] std::uint32_t implemented(const PlacedRegister& placed, Site site) const {
    const auto own = implemented_.find(placed.offset);
    if (own != implemented_.end()) return own->second;
    return placed.info->implemented_bits != nullptr ? placed.info->implemented_bits(site) : ~0U;
  }

  void replace(Offset offset, Width width, std::uint32_t mask, std::uint32_t bits) {
    const std::uint32_t old = memory_.try_load(offset, width).value_or(0);
    memory_.store(offset, width, (old & ~mask) | (bits & mask));
  }

  static bool declared_in(const BlockInfo& block, const RegisterInfo& wanted) {
    for (const RegisterInfo* info : block.registers) {
      if (info == &wanted) return true;
    }
    return false;
  }

  [[nodiscard]] std::optional<Offset> find_base(const RegisterInfo& wanted) const {
    for (const Attached& block : blocks_) {
      if (declared_in(*block.info, wanted)) return block.base;
    }
    return std::nullopt;
  }

  // The back door goes by the tables, so that a test compiles no code for each register.

  [[nodiscard]] Offset base_of(const RegisterInfo& info) const {
    if (const auto base = find_base(info)) return *base;
    throw Error(to_string(address()) + ": the simulated device has no block with the register " +
                std::string(info.name));
  }

  Offset locate(const RegisterInfo& info, Offset base, unsigned index) {
    Site site{&memory_, base, 0};
    for (const Attached& block : blocks_) {
      const bool matters = info.elements != nullptr || info.locate != nullptr;
      if (matters && block.base == base && declared_in(*block.info, info))
        site = block.info->site(memory_, base);
    }
    const bool counted = index < (info.elements != nullptr ? info.elements(site) : info.count);
    if (const auto offset = counted ? element_offset(info, site, index) : std::nullopt)
      return *offset;
    throw Error(to_string(address()) + ": this device has no register " + std::string(info.name) +
                (index != 0 ? '[' + std::to_string(index) + ']' : ""));
  }

  std::uint32_t word_of(const RegisterInfo& info, unsigned index) {
    return memory_.load(locate(info, base_of(info), index), info.width);
  }

  void assign(const RegisterInfo& info, std::optional<Offset> base, unsigned index,
              std::uint32_t mask, std::uint32_t bits) {
    replace(locate(info, base ? *base : base_of(info), index), info.width, mask, bits);
  }

  Wire* wire_;
  std::optional<unsigned> bar_;
  const Registers* owner_;
  Memory memory_;
  std::vector<Attached> blocks_;
  std::map<Offset, std::uint32_t> implemented_;
  std::vector<WriteHook> hooks_;
  std::vector<Interceptor> interceptors_;
};

}  // namespace pciekit::sim
