// Function Level Reset by config accesses alone, on any backend. On a live machine prefer
// `ops/reset.hpp`, which has the kernel do it where it can.
#pragma once

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <pciekit/core/clock.hpp>
#include <pciekit/ops/saved_state.hpp>
#include <pciekit/pci/bar.hpp>
#include <pciekit/pci/caps/advanced_features.hpp>
#include <pciekit/pci/caps/express.hpp>
#include <pciekit/pci/caps/power_management.hpp>
#include <pciekit/pci/caps/sr_iov.hpp>
#include <pciekit/pci/module_services.hpp>
#include <pciekit/pci/reset_quirks.hpp>

namespace pciekit {

struct FlrOptions {
  /// Resets a PF with VFs, or a function of which the source cannot tell the driver.
  bool force = false;
  /// How long to poll after the first 100 ms. Linux waits as long.
  Duration ready_limit = std::chrono::seconds(60);
  /// Called before the first write, to keep the state somewhere safe.
  std::function<void(const SavedState&)> on_saved = nullptr;
};

struct FlrReport {
  /// The registers that the reset cleared and pciekit put back.
  std::vector<Change> restored;
  /// False if transactions were still pending at the limit, and it was reset regardless. Nothing
  /// if the kernel did the waiting: it tells only its log.
  std::optional<bool> drained = std::nullopt;
};

/// A function was reset, and did not come back in time. Nothing was written to it afterwards.
class ResetTimedOut : public AccessError {
 public:
  ResetTimedOut(Address address, Duration limit)
      : AccessError(address, 0, ETIMEDOUT,
                    "it was reset, and is still not ready after " +
                        std::to_string(limit / std::chrono::milliseconds(1)) +
                        " ms. It needs a bus reset or a power cycle") {}
};

inline std::optional<ResetQuirk> reset_quirk(Function function) {
  return reset_quirk(function.identity(), function.header().get(ClassCode::revision));
}

/// How many VFs the function has enabled.
inline unsigned virtual_function_count(Function function) {
  const auto sr_iov = function.find<SrIov>();
  return sr_iov && sr_iov->get(SrIovControl::vf_enable) ? sr_iov->get(SrIovNumVfs::count) : 0;
}

namespace detail {

inline constexpr std::chrono::milliseconds reset_poll_interval{10};

inline Refused reset_refusal(Function function, const std::string& cause) {
  return Refused{to_string(function.address()) + ": not reset: " + cause};
}

/// The driver that holds the function, not counting this process's own claim.
inline std::optional<std::string> foreign_driver(Function function) {
  const ModuleServices* module = module_of(function);
  return module != nullptr && module->claimed() ? "" : function.driver();
}

inline bool lists(std::string_view methods, std::string_view method) {
  while (!methods.empty()) {
    if (take_until(methods, ' ') == method) return true;
  }
  return false;
}

/// Those of the kernel's methods that reset one function alone. The first carries its quirks.
inline std::string function_level_methods(std::string_view methods) {
  std::string kept;
  for (const char* method : {"device_specific", "flr", "af_flr"}) {
    if (lists(methods, method)) kept += (kept.empty() ? "" : " ") + std::string(method);
  }
  return kept;
}

inline void require_responding(Function function) {
  if (!function.responding()) {
    throw reset_refusal(function, "it is not responding: it is gone, powered off or in reset");
  }
}

inline Refused no_kernel_flr_refusal(Function function, std::string_view methods) {
  return reset_refusal(function,
                       "the kernel offers no Function Level Reset for it" +
                           (methods.empty() ? "" : ", only " + cited(methods)) +
                           ": it has none, or one that is broken or turned off in reset_method");
}

/// The refusals that hold whoever triggers the reset.
inline void require_resettable(Function function, bool force) {
  require_responding(function);
  if (!function.endpoint()) {
    throw reset_refusal(function, "it is a bridge, and all that lies below it would be cut off");
  }
  if (const auto quirk = reset_quirk(function); has_fault(quirk, FlrFault::broken)) {
    throw reset_refusal(function, "its FLR is known to be broken: " + std::string(quirk->reason));
  }
  if (const unsigned count = virtual_function_count(function); count != 0 && !force) {
    throw reset_refusal(function, "it has " + std::to_string(count) +
                                      (count == 1 ? " VF" : " VFs") +
                                      ", which the reset would wipe. Write 0 to its sriov_numvfs "
                                      "first, or use --force");
  }
  const auto methods = function.attribute(attribute::reset_method);
  if (methods && function_level_methods(*methods).empty()) {
    throw no_kernel_flr_refusal(function, *methods);
  }
  if (!force && !foreign_driver(function)) {
    throw reset_refusal(
        function, "this source cannot tell whether a driver is bound. Use --force if none is");
  }
}

inline Refused bound_refusal(Function function, const std::string& driver) {
  return reset_refusal(function,
                       "the driver " + cited(driver) +
                           " is bound to it. Use --unbind to unbind, reset and bind again");
}

/// The capability through which a function takes an FLR: PCI Express, or else Advanced Features.
class FlrControl {
 public:
  /// Throws `Refused` if a plain FLR cannot reset the function.
  explicit FlrControl(Function function) : quirk_(reset_quirk(function)) {
    if (has_fault(quirk_, FlrFault::special)) {
      throw reset_refusal(
          function, "only the kernel's own method can reset it: " + std::string(quirk_->reason));
    }
    express_ = function.find<Express>();
    if (express_ && (express_->get(DeviceCapabilities::function_level_reset) ||
                     has_fault(quirk_, FlrFault::unadvertised))) {
      return;
    }
    express_.reset();
    advanced_ = function.find<AdvancedFeatures>();
    using Offered = AdvancedFeaturesCapabilities;
    const auto offered = advanced_ ? advanced_->read<Offered>() : Value<Offered>{};
    if (!offered[Offered::function_level_reset] || !offered[Offered::transactions_pending]) {
      throw reset_refusal(function, "it does not support Function Level Reset");
    }
  }

  /// The same, with accesses made through `config`.
  [[nodiscard]] FlrControl through(Space& config) const {
    FlrControl copy = *this;
    if (express_) copy.express_.emplace(ConfigBus(config), express_->base(), express_->variant());
    if (advanced_) copy.advanced_.emplace(ConfigBus(config), advanced_->base());
    return copy;
  }

  [[nodiscard]] bool is_plain_express() const { return express_ && !quirk_; }
  [[nodiscard]] bool is_slow() const { return has_fault(quirk_, FlrFault::slow); }

  [[nodiscard]] bool transactions_pending() const {
    return express_ ? express_->get(DeviceStatus::transactions_pending)
                    : advanced_->get(AdvancedFeaturesStatus::transactions_pending);
  }

  void trigger() const {
    if (express_) return express_->modify(DeviceControl::initiate_flr(true));
    advanced_->write(AdvancedFeaturesControl::initiate_flr(true));
  }

 private:
  std::optional<ResetQuirk> quirk_;
  std::optional<ConfigView<Express>> express_;
  std::optional<ConfigView<AdvancedFeatures>> advanced_;
};

inline PowerState power_state_of(Function function) {
  const auto power = function.find<PowerManagement>();
  return power ? power->get(PowerManagementControl::power_state) : PowerState::d0;
}

/// The wait is that for D3hot, the longest (PCIe Base 5.9).
inline void set_power_state(Function function, PowerState state, Clock& clock) {
  function.require<PowerManagement>().modify(PowerManagementControl::power_state(state));
  clock.sleep_for(std::chrono::milliseconds(10));
}

/// Stops decoding, DMA and interrupts. Returns Command as it then reads.
inline Value<Command> quiesce(Function function) {
  const auto header = function.header();
  header.write(Command::interrupt_disable(true));
  const auto command = header.read<Command>();
  if (command[Command::bus_master]) {
    throw WriteFailed(function.address(), Command::Position::value, EIO,
                      "not reset: the write that stops its DMA did not take effect");
  }
  return command;
}

/// A hypervisor may drop the trigger, and a device may ignore it. A reset shows by clearing
/// Command or a BAR; only where both were clear already is there nothing to see.
inline bool reset_was_ignored(Value<Command> quiesced, Value<Command> afterwards, bool had_address,
                              const FlrReport& report) {
  const bool lost_more = std::ranges::any_of(report.restored, [](const Change& change) {
    return std::get<RegisterChange>(change.what).offset != Command::Position::value;
  });
  return !lost_more && afterwards == quiesced && (quiesced.raw != 0 || had_address);
}

}  // namespace detail

/// Whether a function that was reset takes requests again. Until then its vendor reads 0001 if the
/// root port shows retry status, and else ffff. A VF's reads ffff for good, so Command decides.
inline bool ready_after_reset(Function function, bool is_virtual) {
  constexpr std::uint32_t retry_status = 0x0001;
  const std::uint32_t vendor = Identification::vendor.decode(
      function.config().load(Identification::Position::value, Width::dword));
  if (vendor == retry_status || vendor == 0) return false;
  return (is_virtual || vendor != all_ones(Width::word)) && function.responding();
}

/// Whether a function that responds is a VF.
inline bool is_virtual_function(Function function) {
  return function.header().get(Identification::vendor) == all_ones(Width::word);
}

/// Function Level Reset (PCIe Base 6.6.2), leaving the function configured as it was.
///
/// Throws `Refused`, with nothing written, for a function that is gone, bound to a driver, a
/// bridge, a PF with VFs, or without a sound FLR; and `ResetTimedOut` if it does not come back.
inline FlrReport function_level_reset(Function function, Clock& clock, const Catalog& catalog,
                                      const FlrOptions& options = {}) {
  using detail::reset_poll_interval;
  constexpr std::chrono::milliseconds drain_limit{700};  // As in Linux.

  CachedConfig cache(function.config());
  const Function before = function.through(cache);
  detail::require_resettable(before, options.force);
  if (const auto driver = detail::foreign_driver(function); driver && !driver->empty()) {
    throw detail::bound_refusal(function, *driver);
  }
  const auto control = detail::FlrControl(before).through(function.config());
  const bool is_virtual = is_virtual_function(before);
  const bool ready_at_once = before.header().get(Status::immediate_readiness);
  const bool had_address = std::ranges::any_of(bars_of(before), &Bar::address);
  const auto saved = SavedState::capture(before, catalog);
  if (options.on_saved) options.on_saved(saved);

  FlrReport report;
  Value<Command> quiesced;
  const PowerState power_state = detail::power_state_of(before);
  if (power_state != PowerState::d0) detail::set_power_state(function, PowerState::d0, clock);
  const auto restore = [&] {
    report.restored = saved.restore(function, clock);
    if (power_state != PowerState::d0) detail::set_power_state(function, power_state, clock);
  };
  try {
    quiesced = detail::quiesce(function);
    report.drained = poll(clock, drain_limit, reset_poll_interval,
                          [&] { return !control.transactions_pending(); });
    control.trigger();
  } catch (const WriteFailed&) {
    restore();
    throw;
  }

  if (!ready_at_once) clock.sleep_for(flr_duration);
  if (!poll(clock, options.ready_limit, reset_poll_interval,
            [&] { return ready_after_reset(function, is_virtual); })) {
    throw ResetTimedOut(function.address(), options.ready_limit);
  }
  if (control.is_slow()) clock.sleep_for(slow_flr_delay);

  const auto afterwards = function.header().read<Command>();
  restore();
  if (detail::reset_was_ignored(quiesced, afterwards, had_address, report)) {
    throw WriteFailed(function.address(), 0, EIO,
                      "not reset: it kept all its settings, so it or a hypervisor ignored the FLR");
  }
  return report;
}

}  // namespace pciekit
