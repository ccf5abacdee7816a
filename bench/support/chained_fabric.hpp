// Fabrics far beyond the usual size.
#pragma once

#include <cstdint>

#include <pciekit/sim/kernel.hpp>

namespace pciekit::bench {

/// In each of `domains`, a GPU and a NIC with `vfs` VFs, each at the end of `depth` switches.
inline sim::Machine chained_fabric(std::int64_t domains, std::int64_t depth, std::int64_t vfs) {
  sim::Machine machine;
  for (std::uint32_t domain = 0; domain < domains; ++domain) {
    std::uint8_t bus = 0;
    sim::Device& root = machine.add(Address{domain, bus}, sim::parts::root_port);
    sim::Device& top = machine.add(root, Address{domain, ++bus}, sim::parts::upstream_port);
    const std::uint8_t inner = ++bus;
    sim::Device* port = nullptr;
    for (const std::uint8_t side : {std::uint8_t{0}, std::uint8_t{1}}) {
      port = &machine.add(top, Address{domain, inner, side}, sim::parts::downstream_port);
      for (std::int64_t level = 1; level < depth; ++level) {
        sim::Device& next = machine.add(*port, Address{domain, ++bus}, sim::parts::upstream_port);
        port = &machine.add(next, Address{domain, ++bus}, sim::parts::downstream_port);
      }
      machine.add(*port, Address{domain, ++bus}, side == 0 ? sim::parts::gpu : sim::parts::nic);
    }
    for (std::int64_t vf = 1; vf <= vfs; ++vf) {
      const auto id = static_cast<std::uint16_t>((bus << 8) + vf);
      machine.add(*port, Address::from_routing_id(domain, id), sim::parts::nic)
          .give_attribute(attribute::physical_function, to_string(Address{domain, bus}));
    }
  }
  sim::boot(machine, sim::Iommu::passthrough);
  return machine;
}

}  // namespace pciekit::bench
