// Linux's `reset` and `reset_method` files, for a simulated function.
#pragma once

#include <cerrno>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <pciekit/pci/reset_quirks.hpp>
#include <pciekit/sim/device.hpp>

namespace pciekit::sim {

namespace detail {

/// Linux restores the registers that it knows. This stand-in restores the header, and leaves the
/// capabilities as the reset left them, so that a test sees whether its code relies on more.
inline bool kernel_resets(Device& device, std::string_view method) {
  std::vector<std::uint8_t> header(header_size);
  device.memory().read(0, header);
  const bool function_level = method != "bus" && method != "pm";
  if (function_level) device.flr().begin();
  device.reset(function_level ? Reset::function : Reset::conventional);
  device.clock().sleep_for(flr_duration);
  constexpr std::chrono::milliseconds limit{65535};
  const bool back = !function_level || poll(device.clock(), limit, flr_duration,
                                            [&] { return device.flr().finished(); });
  device.flr().skip_retries();
  if (method == "device_specific" && has_fault(device.reset_quirk(), FlrFault::slow)) {
    device.clock().sleep_for(slow_flr_delay);
  }
  for (Offset at = 0; back && at < header_size; ++at) {
    device.memory().store(at, Width::byte, header[at]);
  }
  return back;
}

}  // namespace detail

/// Gives an endpoint the methods that Linux would find, a bus reset last. As in Linux, a write to
/// `reset` ignores a bound driver, and goes on to the next method if one times out.
inline void offer_kernel_reset(Device& device) {
  const auto quirk = device.reset_quirk();
  std::string methods;
  if (!has_fault(quirk, FlrFault::broken)) {
    if (quirk) methods += "device_specific ";
    if (device.flr().offers(DeviceCapabilities::function_level_reset)) methods += "flr ";
    if (device.flr().offers(AdvancedFeaturesCapabilities::function_level_reset))
      methods += "af_flr ";
  }
  device.give_attribute(attribute::reset_method, methods + "bus");
  device.on_attribute(attribute::reset, [&device](std::string_view /*value*/) {
    const std::string list = device.attribute(attribute::reset_method).value_or("");
    for (std::string_view rest = list; !rest.empty();) {
      if (detail::kernel_resets(device, take_until(rest, ' '))) return;
    }
    throw rejected_write(device.address(), 0, ENOTTY, "reset");
  });
}

}  // namespace pciekit::sim
