// How a simulated function goes through a Function Level Reset.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <pciekit/pci/caps/advanced_features.hpp>
#include <pciekit/pci/caps/express.hpp>
#include <pciekit/pci/header.hpp>
#include <pciekit/pci/reset_quirks.hpp>
#include <pciekit/sim/registers.hpp>

namespace pciekit::sim {

/// Each `Device` has one, as `flr()`. The fields that the reset clears follow from the
/// declarations.
class Flr {
 public:
  explicit Flr(Registers& config) : config_(&config) {}

  // Faults.

  /// After the 100 ms, this many reads meet retry status: the vendor reads 0001, all else all ones.
  void retry(unsigned reads) { retries_ = reads; }

  /// It reads all ones for this long from the trigger, in place of 100 ms.
  void take(Duration duration) { duration_ = duration; }
  void never_return() { take(Duration::max()); }

  /// The trigger does nothing, as under a hypervisor that filters it.
  void ignore_trigger() { ignored_ = true; }

  /// Transactions are pending from now until `duration` has passed and bus mastering is off.
  void keep_transactions_pending(Duration duration) {
    pending_until_ = config_->clock().now() + duration;
    show_pending(true);
  }

  // What the code under test did.

  [[nodiscard]] unsigned count() const { return count_; }

  /// The accesses made within 100 ms of a trigger, which the specification forbids.
  [[nodiscard]] const std::vector<Transaction>& early_accesses() const { return early_; }

  /// Whether one was triggered with transactions pending, whose completions could then go astray.
  [[nodiscard]] bool cut_off_transactions() const { return cut_off_; }

  // For `Device`.

  template <class F>
  [[nodiscard]] bool offers(const F& field) const {
    return config_->declares<typename F::Register>() && config_->get(field);
  }

  /// Whether this write is the trigger of an FLR that the function has.
  [[nodiscard]] bool triggered_by(const Transaction& write, bool unadvertised) const {
    if (ignored_) return false;
    return ((offers(DeviceCapabilities::function_level_reset) ||
             (unadvertised && config_->declares<DeviceControl>())) &&
            sets(write, DeviceControl::initiate_flr)) ||
           (offers(AdvancedFeaturesCapabilities::function_level_reset) &&
            sets(write, AdvancedFeaturesControl::initiate_flr));
  }

  void begin() {
    ++count_;
    cut_off_ = cut_off_ || pending_until_;
    show_pending(false);
    started_ = config_->clock().now();
    retries_left_ = retries_;
  }

  /// Whether the function is out of reset, as far as time decides.
  [[nodiscard]] bool finished() const {
    return !started_ || elapsed() >= duration_.value_or(promised());
  }

  /// Ends the retry status, as polling would.
  void skip_retries() { retries_left_ = 0; }

  /// An `Interceptor`.
  bool swallows(Transaction& transaction) {
    if (pending_until_ && config_->clock().now() >= *pending_until_ &&
        !config_->get(Command::bus_master)) {
      show_pending(false);
    }
    if (started_ && elapsed() < promised()) early_.push_back(transaction);
    if (!finished()) return true;
    if (retries_left_ == 0) return false;
    if (transaction.write || transaction.bar) return true;
    --retries_left_;
    if (transaction.offset == 0 && transaction.width != Width::byte) transaction.value = 0xffff0001;
    return true;
  }

 private:
  [[nodiscard]] Duration elapsed() const { return config_->clock().now() - *started_; }

  [[nodiscard]] Duration promised() const {
    return config_->get(Status::immediate_readiness) ? Duration{0} : flr_duration;
  }

  template <class F>
  [[nodiscard]] bool sets(const Transaction& write, const F& /*field*/) const {
    const Offset offset = config_->offset_of<typename F::Register>();
    return offset / 4 == write.offset / 4 &&
           (write.value << (write.offset % 4 * 8) & F::mask << (offset % 4 * 8)) != 0;
  }

  void show_pending(bool pending) {
    if (!pending) pending_until_.reset();
    if (config_->declares<DeviceStatus>())
      config_->set(DeviceStatus::transactions_pending(pending));
    if (config_->declares<AdvancedFeaturesStatus>()) {
      config_->set(AdvancedFeaturesStatus::transactions_pending(pending));
    }
  }

  Registers* config_;
  std::optional<Duration> duration_;
  unsigned retries_ = 0;
  bool ignored_ = false;
  std::optional<Duration> started_;
  std::optional<Duration> pending_until_;
  unsigned retries_left_ = 0;
  unsigned count_ = 0;
  bool cut_off_ = false;
  std::vector<Transaction> early_;
};

}  // namespace pciekit::sim
