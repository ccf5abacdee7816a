// Simulated GPU servers. Their shapes and IDs follow public topology listings; their register
// values are synthetic.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <pciekit/sim/kernel.hpp>
#include <pciekit/sim/machine.hpp>

namespace pciekit::sim::presets {

namespace detail {

inline Address at(unsigned bus, unsigned device = 0, unsigned function = 0) {
  return {0, static_cast<std::uint8_t>(bus), static_cast<std::uint8_t>(device),
          static_cast<std::uint8_t>(function)};
}

/// Registers in BAR 0, and a window on its memory in BAR 2.
inline void add_gpu_bars(Device& gpu, std::uint64_t memory) {
  const std::uint64_t slot = gpu.address().domain << 8 | gpu.address().bus;
  gpu.add_bar({.index = 0,
               .kind = BarKind::memory_64,
               .prefetchable = true,
               .address = slot << 40,
               .size = 16 << 20});
  gpu.add_bar({.index = 2,
               .kind = BarKind::memory_64,
               .prefetchable = true,
               .address = (slot << 40) + memory,
               .size = memory});
}

/// Buses from 80 belong to the second socket.
inline Machine booted(Machine machine, Iommu iommu) {
  for (const auto& [address, device] : machine.devices()) {
    device->give_attribute(attribute::numa_node, address.bus < 0x80 ? "0" : "1");
  }
  machine.give_attribute(machine_attribute::kernel_release, "6.1.0");
  boot(machine, iommu);
  return machine;
}

}  // namespace detail

/// Eight switches, each with an H100, a ConnectX-7 and an NVMe drive, and a ninth that leads to the
/// NVSwitches. Redirection is on and domains are identity ones, as `iommu=pt` leaves it. The first
/// GPU is 19:00.0, below the port 17:01.0, and its NIC is 1a:00.0.
inline Machine hgx_h100() {
  using detail::at;
  const auto gen5 = [](const Part& part) { return part.with_link(LinkSpeed::gt_32, 16); };
  const Part root_port = gen5(parts::root_port).with_acs(0x1f, 0x220);
  const Part port = gen5(parts::downstream_port).with_acs(0x5f, 0x170);
  Machine machine;
  for (const unsigned bus : {0x15U, 0x26U, 0x37U, 0x48U, 0x97U, 0xa8U, 0xb9U, 0xcaU}) {
    Device& top =
        machine.add(machine.add(at(bus, 1), root_port), at(bus + 1), gen5(parts::upstream_port));
    const auto plug = [&](unsigned slot, unsigned below, const Part& part) -> Device& {
      return machine.add(machine.add(top, at(bus + 2, slot), port), at(bus + below), part);
    };
    plug(0x00, 3, parts::nvme);
    detail::add_gpu_bars(plug(0x01, 4, gen5(parts::gpu)), 128ULL << 30);
    plug(0x02, 5, gen5(parts::nic));
    plug(0x1f, 7, gen5(parts::endpoint({0x1000, 0x00b2, 0x010700})));
  }
  const auto narrow = [](const Part& part) { return part.with_link(LinkSpeed::gt_8, 2); };
  Device& top = machine.add(machine.add(at(0x00, 0x0c), narrow(root_port)), at(0x01),
                            narrow(parts::upstream_port).with_ids(0x11f8, 0x4128));
  for (unsigned slot = 0; slot < 4; ++slot) {
    machine.add(
        machine.add(top, at(0x02, slot), narrow(parts::downstream_port).with_ids(0x11f8, 0x4128)),
        at(0x03 + slot), narrow(parts::endpoint({vendors::nvidia, 0x22a3, 0x068000})));
  }
  return detail::booted(std::move(machine), Iommu::passthrough);
}

/// Four groups of two A100s and two ConnectX-6 under nested switches, with redirection on. A GPU is
/// three switches down; the first is 07:00.0, and its nearest NIC is 08:00.0.
inline Machine dgx_a100() {
  using detail::at;
  const Part upstream = parts::upstream_port.with_ids(0x1000, 0xc010);
  const Part port = parts::downstream_port.with_ids(0x1000, 0xc010).with_acs(0x5f, 0x170);
  Machine machine;
  for (const unsigned bus : {0x00U, 0x40U, 0x80U, 0xb0U}) {
    Device& root =
        machine.add(at(bus, 1), parts::root_port.with_ids(0x1022, 0x1483).with_acs(0x5f, 0x2a0));
    Device& top = machine.add(root, at(bus + 1), upstream);
    for (unsigned half = 0; half < 2; ++half) {
      const unsigned base = bus + 3 + half * 6;
      Device& middle =
          machine.add(machine.add(top, at(bus + 2, half * 4), port), at(base), upstream);
      Device& lowest =
          machine.add(machine.add(middle, at(base + 1, 0), port), at(base + 2), upstream);
      detail::add_gpu_bars(machine.add(machine.add(lowest, at(base + 3), port), at(base + 4),
                                       parts::gpu.with_ids(vendors::nvidia, 0x20b0)),
                           64ULL << 30);
      machine.add(machine.add(middle, at(base + 1, 0x10), port), at(base + 5),
                  parts::nic.with_ids(vendors::mellanox, 0x101b));
    }
  }
  return detail::booted(std::move(machine), Iommu::passthrough);
}

/// Two GeForce cards, 01:00.0 and 02:00.0, each with its audio function below a root port of its
/// own. The IOMMU translates, as desktop distributions leave it.
inline Machine workstation() {
  using detail::at;
  Machine machine;
  for (unsigned card = 0; card < 2; ++card) {
    const unsigned slot = 1 + 2 * card;
    machine.add(at(0x00, slot), Part{.identity{0x1022, 0x1482, 0x060000}});
    Device& root = machine.add(at(0x00, slot, 1),
                               parts::root_port.with_ids(0x1022, 0x1483).with_acs(0x5f, 0x2a0));
    detail::add_gpu_bars(
        machine.add(root, at(1 + card), parts::endpoint({vendors::nvidia, 0x2204, 0x030000})),
        256 << 20);
    machine.add(root, at(1 + card, 0, 1), parts::endpoint({vendors::nvidia, 0x1aef, 0x040300}));
  }
  return detail::booted(std::move(machine), Iommu::translating);
}

/// A Grace tray with four GPUs, set up for Data Direct. In each GPU's domain a ConnectX-8 switch
/// leads to the DMA function 03:00.0 and, through a second switch, to the GPU 06:00.0. The NICs
/// are in domains of their own.
inline Machine gb200() {
  const auto gen5 = [](const Part& part) { return part.with_link(LinkSpeed::gt_32, 16); };
  const Part root_port = gen5(parts::root_port).with_ids(vendors::nvidia, 0x22b1);
  const Part upstream = gen5(parts::upstream_port).with_ids(vendors::mellanox, 0x197c);
  const Part port = gen5(parts::downstream_port).with_ids(vendors::mellanox, 0x197c);
  constexpr std::array<std::uint32_t, 4> domains{0x08, 0x09, 0x18, 0x19};
  Machine machine;
  for (const std::uint32_t domain : domains) {
    Device& top =
        machine.add(machine.add(Address{domain, 0}, root_port), Address{domain, 1}, upstream);
    machine.add(machine.add(top, Address{domain, 2, 0}, port), Address{domain, 3},
                gen5(parts::endpoint({vendors::mellanox, 0x2100, 0x080100})));
    Device& inner =
        machine.add(machine.add(top, Address{domain, 2, 1}, port), Address{domain, 4}, upstream);
    detail::add_gpu_bars(
        machine.add(machine.add(inner, Address{domain, 5}, port), Address{domain, 6},
                    gen5(parts::gpu).with_ids(vendors::nvidia, 0x2941)),
        256ULL << 30);
    machine.add(machine.add(Address{domain - 8, 0}, root_port), Address{domain - 8, 1},
                gen5(parts::nic).with_ids(vendors::mellanox, 0x1023));
  }
  boot(machine, Iommu::translating);
  // What the platform's `config_acs` parameter leaves. The open direction puts each pair in one
  // group.
  for (const std::uint32_t domain : domains) {
    machine.device(Address{domain, 0}).set(AcsControl::source_validation(false));
    machine.device(Address{domain, 2, 0}).set(AcsControl::request_redirect(false));
    machine.device(Address{domain, 2, 1}).set(AcsControl::completion_redirect(false));
    const std::string group =
        machine.device(Address{domain, 0}).attribute(attribute::iommu_group).value_or("");
    for (const auto& [address, device] : machine.devices()) {
      if (address.domain == domain) device->give_attribute(attribute::iommu_group, group);
    }
  }
  machine.give_attribute(machine_attribute::kernel_release, "6.14.2");
  return machine;
}

struct Preset {
  std::string_view name;
  Machine (*build)();
};

inline constexpr std::array fabrics{
    Preset{"hgx-h100", hgx_h100},
    Preset{"dgx-a100", dgx_a100},
    Preset{"gb200", gb200},
    Preset{"workstation", workstation},
};

}  // namespace pciekit::sim::presets
