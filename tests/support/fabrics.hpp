// Small simulated fabrics that tests of several layers share.
#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include <pciekit/sim/kernel.hpp>
#include <pciekit/sim/machine.hpp>

namespace pciekit::test {

// One switch, with a GPU, a NIC and a drive each below a port of its own.
inline constexpr Address root_port{0, 0x00, 1, 0};
inline constexpr Address gpu_port{0, 0x02, 0, 0};
inline constexpr Address nic_port{0, 0x02, 1, 0};
inline constexpr Address drive_port{0, 0x02, 2, 0};
inline constexpr Address gpu{0, 0x03, 0, 0};
inline constexpr Address nic{0, 0x04, 0, 0};
inline constexpr Address drive{0, 0x05, 0, 0};

/// As `iommu=pt` leaves it: every port at 001d.
inline sim::Machine one_switch(const sim::Part& port = sim::parts::downstream_port) {
  sim::Machine machine;
  sim::Device& top = machine.add(machine.add(root_port, sim::parts::root_port), "01:00.0",
                                 sim::parts::upstream_port);
  machine.add(machine.add(top, gpu_port, port), gpu, sim::parts::gpu);
  machine.add(machine.add(top, nic_port, port), nic, sim::parts::nic);
  machine.add(machine.add(top, drive_port, port), drive, sim::parts::nvme);
  sim::boot(machine, sim::Iommu::passthrough);
  return machine;
}

inline void set_acs(sim::Machine& machine, AnyAddress port, std::uint16_t control) {
  sim::Device& device = machine.device(port);
  device.memory().store(device.offset_of<AcsControl>(), Width::word, control);
}

inline std::uint16_t acs_of(sim::Machine& machine, AnyAddress port) {
  return machine.device(port).value<AcsControl>().raw;
}

/// The config space of every function, unseen by the trace.
inline std::vector<std::uint8_t> all_bytes(sim::Machine& machine) {
  std::vector<std::uint8_t> bytes;
  for (const auto& [address, device] : machine.devices()) {
    bytes.resize(bytes.size() + 0x200);
    device->memory().read(0, std::span(bytes).last(0x200));
  }
  return bytes;
}

/// Trees of nested switches in two domains, with multi-function devices, ports with and without
/// ACS, and any controls but Translation Blocking. All of it lies below offset 200.
class RandomFabric {
 public:
  explicit RandomFabric(std::uint32_t seed) : random_(seed) {
    for (const std::uint32_t domain : {0x0U, 0x10001U}) {
      domain_ = domain;
      bus_ = 0;
      for (unsigned slot = 1 + below(2); slot-- > 0;) {
        populate(with_controls(machine.add(at(0, slot + 1), port(sim::parts::root_port))), 0);
      }
    }
  }

  sim::Machine machine;

 private:
  unsigned below(unsigned limit) { return static_cast<unsigned>(random_() % limit); }

  [[nodiscard]] Address at(unsigned bus, unsigned slot, unsigned function = 0) const {
    return Address::from_routing_id(domain_,
                                    static_cast<std::uint16_t>(bus << 8 | slot << 3 | function));
  }

  sim::Part port(const sim::Part& part) {
    return below(6) == 0 ? part.without_acs() : part.with_acs(0x20ff, 0x100 + 0x10 * below(8));
  }

  sim::Device& with_controls(sim::Device& device) {
    if (!device.declares<AcsControl>()) return device;
    set_acs(machine, device.address(), static_cast<std::uint16_t>(below(0x2000) & ~0x2U));
    device.set_element(0, AcsEgressVector::closed(below(16)));
    return device;
  }

  void populate(sim::Device& parent, unsigned depth) {  // NOLINT(misc-no-recursion)
    const unsigned bus = ++bus_;
    if (depth < 3 && below(depth + 2) < 2) {
      sim::Device& top = machine.add(parent, at(bus, 0), sim::parts::upstream_port);
      const unsigned inner = ++bus_;
      for (unsigned slot = 0, ports = 2 + below(2); slot < ports; ++slot) {
        populate(
            with_controls(machine.add(top, at(inner, slot), port(sim::parts::downstream_port))),
            depth + 1);
      }
      return;
    }
    const sim::Part kind =
        std::array{sim::parts::gpu, sim::parts::nic, sim::parts::nvme}.at(below(3));
    const unsigned functions = 1 + below(4) / 3;
    for (unsigned function = 0; function < functions; ++function) {
      sim::Device& device = with_controls(
          machine.add(parent, at(bus, 0, function), functions > 1 ? port(kind) : kind));
      if (kind.ats) device.set(AtsControl::enable(below(3) == 0));
    }
  }

  std::mt19937 random_;
  std::uint32_t domain_ = 0;
  unsigned bus_ = 0;
};

}  // namespace pciekit::test
