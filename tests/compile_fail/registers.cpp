#include <pciekit/core/mmio.hpp>
#include <pciekit/pci/caps/acs.hpp>
#include <pciekit/pci/caps/power_management.hpp>

using namespace pciekit;

struct Own {};

PCIEKIT_REGISTER(Sample, Own, 0x00, std::uint16_t) {
  PCIEKIT_FIELD(low, 7, 0, rw, unsigned);
  PCIEKIT_FIELD(secret, 9, 9, wo, bool);
#ifdef OVERLAP  // error: two fields of this register overlap
  PCIEKIT_FIELD(clash, 8, 7, rw, unsigned);
#endif
#ifdef STATUS_WITH_GAPS  // error: must declare every bit
  PCIEKIT_FIELD(done, 8, 8, rw1c, bool);
#endif
#ifdef OUTSIDE  // error: lies outside its register
  PCIEKIT_FIELD(beyond, 16, 16, rw, bool);
#endif
#ifdef WIDE_FLAG  // error: a bool field has one bit
  PCIEKIT_FIELD(flags, 11, 10, rw, bool);
#endif
};

#ifdef MISALIGNED  // error: aligned to its width
PCIEKIT_REGISTER(Odd, Own, 0x02, std::uint32_t){};
#endif

void use(View<Own, MmioBus> own, View<Acs, MmioBus> acs, View<PowerManagement, MmioBus> power) {
  own.modify(Sample::low(1));
  acs.modify(AcsControl::request_redirect(false));
  power.clear(PowerManagementControl::pme_status);
#ifdef READ_ONLY  // error: this field is read-only
  acs.modify(AcsCapability::request_redirect(false));
#endif
#ifdef WRITE_ONLY  // error: this field is write-only
  static_cast<void>(own.get(Sample::secret));
#endif
#ifdef MODIFY_STATUS  // error: an RW1C field takes clear()
  power.modify(PowerManagementControl::pme_status(true));
#endif
#ifdef CLEAR_SETTING  // error: only RW1C fields can be cleared
  power.clear(PowerManagementControl::pme_enable);
#endif
#ifdef RESERVED  // error: these bits are reserved
  power.modify(PowerManagementControl::reserved_2(1));
#endif
#ifdef FOREIGN_BLOCK  // error: this register belongs to another block
  power.modify(AcsControl::request_redirect(false));
#endif
#ifdef FOREIGN_FIELD  // error: this field belongs to another register
  static_cast<void>(acs.read<AcsControl>()[AcsCapability::enhanced]);
#endif
#ifdef TWO_REGISTERS  // error: these fields belong to different registers
  acs.modify(AcsControl::request_redirect(false), AcsEgressVector::closed(1));
#endif
#ifdef TWICE  // error: a field is named twice
  acs.modify(AcsControl::request_redirect(false), AcsControl::request_redirect(true));
#endif
#ifdef WHOLE_ARRAY  // error: name the element of an array
  acs.modify(AcsEgressVector::closed(1));
#endif
#ifdef WRONG_TYPE  // error: PowerState
  power.modify(PowerManagementControl::power_state(3));
#endif
}
