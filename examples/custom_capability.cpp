// A capability of your own, declared once: typed access, decoding and simulation all follow.
// The device and its registers are made up.
#include <cstdint>
#include <cstdio>
#include <string_view>

#include <pciekit/pci/caps/dvsec.hpp>
#include <pciekit/report/function.hpp>
#include <pciekit/sim/machine.hpp>

using namespace pciekit;

namespace acme {

struct Thermal : Extends<Dvsec> {
  static constexpr std::string_view name = "acme_thermal";
  static constexpr std::string_view title = "Acme Thermal Control";
  static bool matches(const auto& dvsec) { return is_dvsec(dvsec, 0x1234, 7); }
};

enum class Fan : std::uint8_t { automatic, half, full };
constexpr std::string_view to_string(Fan fan) { return label(fan, {"automatic", "50 %", "100 %"}); }

PCIEKIT_REGISTER(ThermalControl, Thermal, 0x0c, std::uint16_t) {
  PCIEKIT_FIELD(limit_celsius, 7, 0, rw, unsigned, .init = 90);
  PCIEKIT_FIELD(fan, 9, 8, rw, Fan);
  PCIEKIT_RESERVED(14, 10, rsvdp);
  PCIEKIT_FIELD(overheated, 15, 15, rw1c, bool, .reset_by = Reset::power);
};

}  // namespace acme

int main() {
  using acme::ThermalControl;
  sim::Machine machine;
  sim::Device& card =
      machine.add_bare({.bus = 1}, {0x1234, 0x0001, 0x120000}, HeaderLayout::endpoint);
  card.add<Express>();
  card.add<acme::Thermal>(DvsecHeader1::vendor(0x1234), DvsecHeader1::bytes(0x10),
                          DvsecHeader2::id(7), ThermalControl::overheated(true));

  // Access. This write leaves the alarm standing, though it shares the word.
  const auto thermal = Function(card).require<acme::Thermal>();
  thermal.modify(ThermalControl::fan(acme::Fan::full), ThermalControl::limit_celsius(80));

  // Decoding. To decode all else as well, start from a copy of standard_catalog().
  const Catalog catalog = Catalog().add<acme::Thermal>();
  report::Output out(stdout);
  for (const auto& capability : decode(card, catalog).capabilities)
    report::write_registers(out, capability);

  // Simulation. A reset returns the settings to their defaults, and spares the sticky alarm.
  card.reset(Reset::function);
  out.print("After a reset:\n{}", report::to_text(thermal));
  out.flush();
  return thermal.get(ThermalControl::overheated) && thermal.get(ThermalControl::limit_celsius) == 90
             ? 0
             : 1;
}
