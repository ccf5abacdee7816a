// Resetting functions of a machine, so that no setting is lost and no other function is touched.
#pragma once

#include <algorithm>
#include <cerrno>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <pciekit/core/clock.hpp>
#include <pciekit/ops/flr.hpp>
#include <pciekit/ops/reset_plan.hpp>
#include <pciekit/ops/reset_recovery.hpp>
#include <pciekit/ops/transaction.hpp>

namespace pciekit {

struct ResetReport : FlrReport {
  ResetPlan plan;
  std::vector<Change> recovered;  ///< What an interrupted earlier reset had left, now put back.
  Duration elapsed{0};
};

/// One function's outcome: a report, or else an error.
struct ResetResult {
  Address address;
  std::optional<ResetReport> report = std::nullopt;
  std::exception_ptr error = nullptr;
};

/// A journal for each function, whose lock also keeps two resets of it apart.
inline Journal reset_journal(Address address, const ResetOptions& options) {
  if (!options.state_folder) return {};
  return {*options.state_folder, "reset-" + to_string(address)};
}

namespace detail {

/// Where the module is at hand, no driver can bind during the reset.
class TemporaryClaim {
 public:
  explicit TemporaryClaim(Function function) {
    ModuleServices* module = module_of(function);
    if (module == nullptr || module->claimed()) return;
    // The module respects an override, which keeps all other drivers off by itself.
    if (!setting_of(function, attribute::driver_override).value_or("").empty()) return;
    module->claim();
    module_ = module;
  }
  TemporaryClaim(const TemporaryClaim&) = delete;
  TemporaryClaim& operator=(const TemporaryClaim&) = delete;
  ~TemporaryClaim() {
    if (module_ != nullptr) module_->release();
  }

 private:
  ModuleServices* module_ = nullptr;
};

/// The kernel restores the registers that it knows, and gives ACS its own policy. This adds the
/// rest, and verifies all.
inline FlrReport reset_in_kernel(Function function, ResetMethod method, Clock& clock,
                                 const Catalog& catalog, const FlrOptions& options) {
  const bool is_virtual = is_virtual_function(function);
  const auto saved = SavedState::capture(function, catalog);
  options.on_saved(saved);
  const Duration start = clock.now();
  try {
    if (method == ResetMethod::module) {
      module_of(function)->function_level_reset();
    } else {
      function.set_attribute(attribute::reset, "1");
    }
  } catch (const AccessError& error) {
    // With FLR as its only method, that is how Linux reports a timeout.
    if (error.error_number() != ENOTTY && error.error_number() != ETIMEDOUT) throw;
    throw ResetTimedOut(function.address(), clock.now() - start);
  }
  // Some of the kernel's quirks report success whatever happens.
  if (!ready_after_reset(function, is_virtual)) {
    throw ResetTimedOut(function.address(), clock.now() - start);
  }
  return {.restored = saved.restore(function, clock)};
}

/// After a failure, undoes all that is safe to undo, and throws. A function that has lost its
/// settings gets no write and no driver: the journal keeps both for when it is back.
[[noreturn]] inline void abandon(Machine& machine, Function function, Journal& journal,
                                 const Error& error) {
  JournalRecord record = journal.read();
  const auto lost = [&](const Change& entry) {
    return is_register(entry) && changes_anything(as_found(function, entry));
  };
  bool sound = dynamic_cast<const ResetTimedOut*>(&error) == nullptr;
  try {
    sound = sound && function.responding() && std::ranges::none_of(record.changes, lost);
  } catch (const Unreadable&) {
    sound = false;
  }
  const auto kept = [&](const Change& entry) {
    return !sound && (is_register(entry) || is_driver(entry));
  };
  std::vector<Change> rest = record.changes;
  std::erase_if(rest, kept);
  std::erase_if(record.changes, [&](const Change& entry) { return !kept(entry); });
  const std::vector<Stranded> stranded = take_back(machine, rest).stranded;
  keep_stranded(machine, journal, stranded, record.changes);
  std::string left;
  for (const Stranded& entry : stranded) left += '\n' + to_string(entry);
  if (std::ranges::any_of(record.changes, is_driver) ||
      std::ranges::any_of(stranded, is_driver, &Stranded::change))
    left += "\nIts driver is left unbound.";
  if (left.empty()) throw;
  throw Error(error.what() + left + "\nThe next reset of it puts back what the journal keeps.");
}

}  // namespace detail

/// Resets one function, and leaves it configured as it was. See `plan_reset` for the refusals.
inline ResetReport reset_function(Machine& machine, AnyAddress address, Clock& clock,
                                  const Catalog& catalog, const ResetOptions& options = {}) {
  const Duration start = clock.now();
  const Function function = machine.at(address);
  Journal journal = reset_journal(address, options);
  journal.lock();
  std::vector<Change> recovered = detail::recover(machine, function, journal);
  ResetPlan plan;
  try {
    plan = plan_reset(machine, address, options);
  } catch (const Refused& refusal) {
    if (recovered.empty()) throw;
    std::string text = refusal.what();
    for (const Change& change : recovered)
      text += "\nPut back after an interrupted reset: " + to_string(change);
    throw Error(text);
  }

  const FlrOptions flr{
      .force = options.force,
      .ready_limit = options.ready_limit,
      .on_saved = [&](const SavedState& saved) { detail::protect(machine, journal, saved); }};
  FlrReport report;
  apply(machine, journal, plan.preparation);
  try {
    const detail::TemporaryClaim claim(function);
    report = plan.method == ResetMethod::raw
                 ? function_level_reset(function, clock, catalog, flr)
                 : detail::reset_in_kernel(function, plan.method, clock, catalog, flr);
  } catch (const Error& error) {
    detail::abandon(machine, function, journal, error);
  }

  const std::vector<Stranded> stranded = detail::take_back(machine, plan.preparation).stranded;
  detail::keep_stranded(machine, journal, stranded);
  std::string trouble;
  for (const Stranded& entry : stranded) trouble += '\n' + to_string(entry);
  if (plan.virtual_functions != 0 && virtual_function_count(function) != plan.virtual_functions) {
    trouble += "\nIts driver removed its VFs. Write " + std::to_string(plan.virtual_functions) +
               " to its sriov_numvfs";
  }
  if (!trouble.empty()) throw Error(to_string(address) + ": it was reset, but:" + trouble);
  return {std::move(report), std::move(plan), std::move(recovered), clock.now() - start};
}

/// Resets the functions side by side, so that their waits overlap. One's failure spares the others.
/// The results are in the order given, less any repeats.
inline std::vector<ResetResult> reset_functions(Machine& machine,
                                                std::span<const Address> addresses, Clock& clock,
                                                const Catalog& catalog,
                                                const ResetOptions& options = {}) {
  std::vector<ResetResult> results;
  for (const Address address : addresses) {
    if (std::ranges::count(results, address, &ResetResult::address) == 0) {
      results.push_back({address});
    }
  }
  clock.concurrently(results.size(), [&](std::size_t index) {
    ResetResult& result = results[index];
    try {
      const Function function = machine.at(result.address);
      const auto owner =
          Address::parse(function.attribute(attribute::physical_function).value_or(""));
      if (owner && options.force && std::ranges::count(addresses, *owner) != 0) {
        throw detail::reset_refusal(function, "the reset of its PF " + to_string(*owner) +
                                                  " wipes it anyway, so do not name both");
      }
      result.report = reset_function(machine, result.address, clock, catalog, options);
    } catch (...) {
      result.error = std::current_exception();
    }
  });
  return results;
}

}  // namespace pciekit
