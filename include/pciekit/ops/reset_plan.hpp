// Deciding whether and how to reset a function. It only reads.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pciekit/ops/change.hpp>
#include <pciekit/ops/flr.hpp>
#include <pciekit/ops/kernel_release.hpp>
#include <pciekit/pci/machine.hpp>
#include <pciekit/pci/module_services.hpp>

namespace pciekit {

enum class ResetMethod : std::uint8_t {
  kernel,  ///< Linux's `reset` file, narrowed to FLR.
  module,  ///< The FLR of pciekit's kernel module.
  raw,     ///< `function_level_reset`.
};
constexpr std::string_view to_string(ResetMethod method) {
  return label(method, {"kernel", "module", "raw"});
}

struct ResetOptions {
  /// By default the first that the function allows of `module`, `kernel` and `raw`.
  std::optional<ResetMethod> method = std::nullopt;
  /// Unbinds a driver, and binds it again afterwards.
  bool unbind = false;
  /// Resets a PF with VFs, or a function of which the source cannot tell the driver.
  bool force = false;
  /// For `raw`. The kernel has its own, of about a minute.
  Duration ready_limit = FlrOptions{}.ready_limit;
  /// Where each function's journal goes. Without one they are kept in memory, and a process that
  /// is killed leaves no way back.
  std::optional<std::string> state_folder = std::nullopt;
};

struct ResetPlan {
  Address address;
  ResetMethod method = ResetMethod::raw;
  std::string driver;               ///< The one to unbind, if any.
  unsigned virtual_functions = 0;   ///< Those that the reset wipes.
  std::vector<Change> preparation;  ///< Made before the reset, and undone after it.
};

namespace detail {

/// Since 5.15, Linux leaves `reset_method` out only if it knows no way to reset the function.
inline bool kernel_lists_methods(Machine& machine) {
  const std::string release = machine.attribute(machine_attribute::kernel_release).value_or("");
  return KernelRelease::parse(release) >= KernelRelease{{5, 15}};
}

inline ResetMethod default_method(Function function, const std::optional<std::string>& methods) {
  if (!methods) return ResetMethod::raw;
  if (lists(*methods, "device_specific")) return ResetMethod::kernel;
  if (reset_quirk(function)) return ResetMethod::raw;  // This kernel would not apply the quirk.
  const bool by_module = lists(*methods, "flr") && module_of(function) != nullptr;
  return by_module ? ResetMethod::module : ResetMethod::kernel;
}

/// Throws `Refused` unless `method` applies every quirk that the table or the kernel knows of.
inline void require_suitable(Function function, ResetMethod method,
                             const std::optional<std::string>& methods) {
  const auto quirk = reset_quirk(function);
  const bool kernel_has_quirk = lists(methods.value_or(""), "device_specific");
  if (method == ResetMethod::kernel) {
    if (!methods) throw reset_refusal(function, "this source offers no kernel reset for it");
    if (quirk && !kernel_has_quirk) {
      throw reset_refusal(function, "its reset_method lacks device_specific, which it needs: " +
                                        std::string(quirk->reason));
    }
    return;
  }
  const FlrControl control(function);
  if (kernel_has_quirk && !quirk) {
    throw reset_refusal(function,
                        "the kernel has a quirk for it that pciekit does not know. Use "
                        "--method kernel");
  }
  if (method != ResetMethod::module) return;
  if (module_of(function) == nullptr) {
    throw reset_refusal(function, "the method 'module' needs --backend kmod");
  }
  if (!control.is_plain_express()) {
    throw reset_refusal(function,
                        "the module has only a plain PCI Express FLR, and this function "
                        "needs more. Use --method kernel");
  }
}

}  // namespace detail

/// Throws `Refused`, naming the reason, for a function that must not be reset so.
inline ResetPlan plan_reset(Machine& machine, AnyAddress address,
                            const ResetOptions& options = {}) {
  const Function live = machine.at(address);
  CachedConfig cache(live.config());
  const Function function = live.through(cache);
  detail::require_resettable(function, options.force);

  const auto methods = function.attribute(attribute::reset_method);
  const std::string narrowed = detail::function_level_methods(methods.value_or(""));
  if (!methods && detail::kernel_lists_methods(machine)) {
    throw detail::no_kernel_flr_refusal(function, "");
  }
  ResetPlan plan{
      .address = address,
      .method = options.method ? *options.method : detail::default_method(function, methods),
      .driver = {},
      .virtual_functions = virtual_function_count(function),
      .preparation = {}};
  detail::require_suitable(function, plan.method, methods);

  plan.driver = detail::foreign_driver(function).value_or("");
  if (!plan.driver.empty() && !options.unbind) throw detail::bound_refusal(function, plan.driver);

  const auto prepare = [&](std::string_view name, std::string_view value) {
    plan.preparation.push_back(attribute_change(function, name, value));
  };
  if (!plan.driver.empty()) prepare(attribute::driver, "");
  if (plan.method == ResetMethod::kernel && narrowed != methods) {
    prepare(attribute::reset_method, narrowed);
  }
  // The kernel does not know of a raw reset, and could power the function down in the middle.
  if (plan.method == ResetMethod::raw && function.attribute(attribute::power_control) == "auto") {
    prepare(attribute::power_control, "on");
  }
  return plan;
}

}  // namespace pciekit
