// What the tests of procedures on simulated GPUs share.
#pragma once

#include <string>

#include <pciekit/nvidia/speed_select.hpp>
#include <pciekit/ops/change.hpp>
#include <pciekit/pci/catalog.hpp>
#include <pciekit/sim/device.hpp>

namespace pciekit::test {

/// All that a simulated card has to restore. It compiles faster than the standard catalog.
inline const Catalog& gpu_catalog() {
  static const Catalog catalog = Catalog().add<PowerManagement, Express>();
  return catalog;
}

/// All that a procedure could leave changed, through the back door and as text that can be
/// compared.
inline std::string gpu_settings(sim::Device& card) {
  std::string text;
  for (Offset offset = 0; offset < standard_config_size; offset += 4) {
    text += hex(card.memory().load(offset, Width::dword)) + ' ';
  }
  for (const Offset offset : {0x823804U, 0x823818U, 0x82381cU, 0x823820U}) {
    text += hex(card.bar(0).memory().load(offset, Width::dword)) + ' ';
  }
  for (const auto name : changeable_attributes) text += setting_of(card, name).value_or("-") + ',';
  return text;
}

}  // namespace pciekit::test
