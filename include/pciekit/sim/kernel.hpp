// What Linux does to a simulated machine: at boot, at resume, and when a port wakes.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include <pciekit/pci/caps/acs.hpp>
#include <pciekit/sim/kernel_reset.hpp>
#include <pciekit/sim/machine.hpp>

namespace pciekit::sim {

enum class Iommu : std::uint8_t {
  none,
  passthrough,  ///< `iommu=pt`: identity domains.
  translating,
};

namespace detail {

/// With an IOMMU, Linux turns on what a function has of SV, RR, CR and UF each time it sets the
/// function up (pci_std_enable_acs).
inline void enable_default_acs(Device& device) {
  if (!device.declares<AcsControl>() || !Function(device).iommu_group()) return;
  constexpr std::uint32_t wanted =
      AcsControl::source_validation.mask | AcsControl::request_redirect.mask |
      AcsControl::completion_redirect.mask | AcsControl::upstream_forwarding.mask;
  device.memory().store(
      device.offset_of<AcsControl>(), Width::word,
      device.value<AcsControl>().raw | (device.value<AcsCapability>().raw & wanted));
}

/// The function whose IOMMU group a device joins because nothing isolates the two, or null.
inline Device* group_leader(Machine& machine, Device& device) {
  Device* leader = nullptr;
  for (Device* above = machine.parent_of(device); above != nullptr;
       above = machine.parent_of(*above)) {
    const bool upstream = above->declares<ExpressCapabilities>() &&
                          above->get(ExpressCapabilities::port_type) == PortType::upstream_port;
    if (!upstream && !above->declares<AcsControl>()) leader = above;
  }
  Address first = device.address();
  first.function = 0;
  const bool shares_slot = first != device.address() && !device.declares<AcsControl>();
  return leader == nullptr && shares_slot && machine.find(first) ? &machine.device(first) : leader;
}

}  // namespace detail

/// Call it once the fabric is built. Endpoints get the kernel's reset files. With an IOMMU it
/// forms groups and turns redirection on.
inline void boot(Machine& machine, Iommu iommu) {
  unsigned groups = 0;
  for (const auto& [address, device] : machine.devices()) {
    if (device->get(HeaderType::layout) == HeaderLayout::endpoint) offer_kernel_reset(*device);
    if (iommu == Iommu::none) {
      device->give_attribute(attribute::iommu_group, "");
      continue;
    }
    Device* leader = detail::group_leader(machine, *device);
    const auto shared =
        leader != nullptr ? leader->attribute(attribute::iommu_group) : std::nullopt;
    device->give_attribute(attribute::iommu_group, shared ? *shared : std::to_string(groups++));
    device->give_attribute(attribute::iommu_domain,
                           iommu == Iommu::passthrough ? "identity" : "DMA");
    detail::enable_default_acs(*device);
  }
}

/// A resume from system sleep: Linux sets every function up again.
inline void suspend_and_resume(Machine& machine) {
  for (const auto& [address, device] : machine.devices()) detail::enable_default_acs(*device);
}

/// Each function that is allowed to sleep when idle does, and is set up again as it wakes.
inline void idle_and_wake(Machine& machine) {
  for (const auto& [address, device] : machine.devices()) {
    if (device->attribute(attribute::power_control) == "auto") detail::enable_default_acs(*device);
  }
}

/// Resets every function, leaves headers as firmware would set them up again, and starts a new
/// boot.
inline void reboot(Machine& machine) {
  for (const auto& [address, device] : machine.devices()) {
    std::array<std::uint8_t, header_size> header{};
    device->memory().read(0, header);
    device->reset(Reset::conventional);
    for (Offset at = 0; at < header_size; ++at)
      device->memory().store(at, Width::byte, header.at(at));
    if (device->attribute(attribute::power_control))
      device->give_attribute(attribute::power_control, "auto");
    detail::enable_default_acs(*device);
  }
  machine.give_attribute(machine_attribute::boot_id,
                         machine.attribute(machine_attribute::boot_id).value_or("") + "+1");
}

}  // namespace pciekit::sim
