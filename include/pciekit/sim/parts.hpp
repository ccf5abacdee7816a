// Ready-made functions to build a fabric from. They model no particular product.
#pragma once

#include <cstdint>
#include <optional>

#include <pciekit/pci/caps/acs.hpp>
#include <pciekit/pci/caps/ats.hpp>
#include <pciekit/pci/caps/express.hpp>
#include <pciekit/pci/caps/power_management.hpp>
#include <pciekit/pci/identity.hpp>
#include <pciekit/sim/device.hpp>

namespace pciekit::sim {

/// What `Machine::add` builds.
struct Part {
  Identity identity;
  std::optional<PortType> type = std::nullopt;  ///< Nothing for conventional PCI.
  Link link{LinkSpeed::gt_16, 16};
  std::uint16_t acs = 0;  ///< Its ACS Capability register; 0 for no ACS.
  Offset acs_offset = standard_config_size;
  bool ats = false;

  [[nodiscard]] constexpr Part with_ids(std::uint16_t vendor, std::uint16_t device) const {
    Part part = *this;
    part.identity = {vendor, device, identity.class_code};
    return part;
  }

  [[nodiscard]] constexpr Part with_link(LinkSpeed speed, unsigned lanes) const {
    Part part = *this;
    part.link = {speed, lanes};
    return part;
  }

  [[nodiscard]] constexpr Part with_acs(std::uint16_t capability,
                                        Offset offset = standard_config_size) const {
    Part part = *this;
    part.acs = capability;
    part.acs_offset = offset;
    return part;
  }

  [[nodiscard]] constexpr Part without_acs() const { return with_acs(0); }

  [[nodiscard]] constexpr HeaderLayout layout() const {
    return role_of(identity) == Role::bridge ? HeaderLayout::bridge : HeaderLayout::endpoint;
  }
};

namespace parts {
inline constexpr Part root_port{
    .identity{0x8086, 0x352a, 0x060400}, .type = PortType::root_port, .acs = 0x1f};
inline constexpr Part upstream_port{.identity{0x1000, 0xc030, 0x060400},
                                    .type = PortType::upstream_port};
inline constexpr Part downstream_port{
    .identity{0x1000, 0xc030, 0x060400}, .type = PortType::downstream_port, .acs = 0x5f};
inline constexpr Part gpu{
    .identity{0x10de, 0x2330, 0x030200}, .type = PortType::endpoint, .ats = true};
inline constexpr Part nic{
    .identity{0x15b3, 0x1021, 0x020700}, .type = PortType::endpoint, .ats = true};
inline constexpr Part nvme{
    .identity{0x144d, 0xa80a, 0x010802}, .type = PortType::endpoint, .link{LinkSpeed::gt_16, 4}};

/// A PCI Express endpoint of any class.
constexpr Part endpoint(Identity identity) {
  return {.identity = identity, .type = PortType::endpoint};
}
}  // namespace parts

/// Gives a bare device the capabilities of `part`, with its link up at full speed.
inline void equip(Device& device, const Part& part) {
  if (!part.type) return;
  device.add<PowerManagement>(PowerManagementCapabilities::version(3),
                              PowerManagementControl::no_soft_reset(true));
  device.add<Express>(ExpressCapabilities::port_type(*part.type));
  device.set(DeviceCapabilities::max_payload(PayloadSize::bytes_256),
             DeviceCapabilities::function_level_reset(part.layout() == HeaderLayout::endpoint));
  if (*part.type != PortType::express_to_pci_bridge) {
    device.set(DeviceControl::max_payload(PayloadSize::bytes_256));
  }
  if (has_link(*part.type)) {
    const bool downstream = faces_downstream(*part.type);
    device.set(LinkCapabilities::max_speed(part.link.speed),
               LinkCapabilities::max_width(part.link.lanes),
               LinkCapabilities::port_number(downstream ? device.address().device : 0),
               LinkStatus::speed(part.link.speed), LinkStatus::width(part.link.lanes));
  }
  if (part.acs != 0) {
    const Offset base = device.add_at<Acs>(part.acs_offset);
    device.memory().store(base + AcsCapability::Position::value, Width::word, part.acs);
  }
  if (part.ats) device.add<Ats>();
}

}  // namespace pciekit::sim
