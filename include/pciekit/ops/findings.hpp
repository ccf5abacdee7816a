// What a check can find. A code keeps its name and meaning in every later release.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <pciekit/fabric/profile.hpp>

namespace pciekit {

enum class Code : std::uint8_t {
  not_responding,
  route_redirected,
  route_blocked,
  acs_profile,
  acs_drift,
  vfio_isolation,
  link_down,
  link_downgraded,
  error_fatal,
  unreadable,
  link_unknown,
  completions_redirected,
  kernel_p2pdma,
  translating_iommu,
  guest,
  boot_entry,
  slot_down,
  link_capped,
  payload_mismatch,
  error_non_fatal,
  error_minor,
  link_idle,
  groups_overstated,
};

struct CodeInfo {
  std::string_view name;
  Severity severity;  ///< `fine` for a note, which does not change the outcome.
  std::string_view meaning;
  std::string_view next_step;
};

/// In the order of `Code`, which is the worst first.
inline constexpr auto codes = std::to_array<CodeInfo>({
    {"not-responding", Severity::fault, "a function reads all ones",
     "look for the cause in dmesg, then reseat or power-cycle it"},
    {"route-redirected", Severity::fault, "ACS sends peer requests through the root complex",
     "'pciekit acs apply' fixes it now, and 'pciekit acs persist' at every boot"},
    {"route-blocked", Severity::fault, "ACS stops peer requests",
     "'pciekit p2p FROM TO' names the control; firmware or 'pci=noats' usually sets it"},
    {"acs-profile", Severity::fault, "ACS is not what this platform needs",
     "'pciekit acs plan' shows the changes; remove any script that turns ACS off"},
    {"acs-drift", Severity::fault, "an ACS setting did not last",
     "'pciekit acs apply' sets it again, and 'pciekit acs persist' makes it last"},
    {"vfio-isolation", Severity::fault,
     "a function bound to vfio is less isolated than its IOMMU group says",
     "turn redirection back on with 'pciekit acs undo', or reboot"},
    {"link-down", Severity::fault, "the link to a known function is down",
     "look for the cause in dmesg, then reseat or power-cycle the card"},
    {"link-downgraded", Severity::fault, "a link is slower or narrower than both ends allow",
     "reseat the card, and its riser or cable"},
    {"error-fatal", Severity::fault, "a fatal error was logged",
     "read dmesg and 'pciekit show FN'; if it comes back, replace the card or riser"},
    {"unreadable", Severity::unknown, "config space cannot be read in full",
     "run as root, or on a complete 'pciekit snapshot' or 'lspci -xxxx' that root made"},
    {"link-unknown", Severity::unknown, "a link cannot be judged",
     "check as root, on the whole machine and not in a guest"},
    {"completions-redirected", Severity::warning,
     "ACS sends peer completions through the root complex",
     "'pciekit acs apply' fixes it now, and 'pciekit acs persist' at every boot"},
    {"kernel-p2pdma", Severity::warning, "a port fails Linux's test for its own peer DMA",
     "'pciekit acs apply' fixes it now, and 'pciekit acs persist' at every boot"},
    {"translating-iommu", Severity::warning, "DMA addresses go up to the IOMMU whatever ACS says",
     "boot with iommu=pt, or iommu.passthrough=1 on arm64"},
    {"guest", Severity::warning, "a virtual machine cannot see its host's ports",
     "run the check on the host"},
    {"boot-entry", Severity::warning, "an ACS entry of the kernel command line does nothing",
     "replace the parameter with the one that 'pciekit acs persist' prints"},
    {"slot-down", Severity::warning, "a slot holds a card whose link is down",
     "power the slot on, or reseat the card"},
    {"link-capped", Severity::warning, "a port's Target Link Speed holds its link back",
     "set the slot's speed to automatic in the BIOS"},
    {"payload-mismatch", Severity::warning, "Max Payload Size differs from the bridge above",
     "boot with pci=pcie_bus_safe"},
    {"error-non-fatal", Severity::warning, "an uncorrectable error was logged",
     "read dmesg and 'pciekit show FN'"},
    {"error-minor", Severity::fine, "correctable errors or unsupported requests were logged",
     "none, unless they keep coming: link training and enumeration leave some"},
    {"link-idle", Severity::fine, "a GPU's link is at a low speed, as when it is idle",
     "check again under load: if it stays there, it is downgraded"},
    {"groups-overstated", Severity::fine, "IOMMU groups date from before ACS was loosened",
     "give none of these to a guest; 'pciekit acs persist' and a reboot put the groups right"},
});
static_assert(codes.size() == static_cast<std::size_t>(Code::groups_overstated) + 1);

constexpr const CodeInfo& info_of(Code code) { return codes.at(static_cast<std::size_t>(code)); }
constexpr std::string_view to_string(Code code) { return info_of(code).name; }

struct Finding {
  Code code;
  std::optional<Address> where;  ///< Nothing if it is about the whole machine.
  std::string detail;            ///< It may quote the source: see `printable`.

  [[nodiscard]] Severity severity() const { return info_of(code).severity; }
};

}  // namespace pciekit
