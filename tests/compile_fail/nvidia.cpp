#include <pciekit/nvidia/gpu.hpp>
#include <pciekit/nvidia/state.hpp>

using namespace pciekit;
using namespace pciekit::nvidia;

void misuse(Function function, Bar0<Ga100> ga100, Bar0<Ga10x> ga10x, Bar0<Gb10x> gb10x,
            Bar0<Gb20x> gb20x) {
  static_cast<void>(ga100.read<LocalMemoryRange>());
  static_cast<void>(gb10x.read<FspBoot>());
  static_cast<void>(gb20x.read<BlackwellWpr2High>());
  static_cast<void>(Gpu(function).chip());
  ga10x.modify(SpeedSelect0::fmla32(Override::full));

#ifdef GA10X_REGISTER_ON_GA100  // error: this register belongs to another block
  static_cast<void>(ga100.read<UsableFramebuffer>());
#endif
#ifdef BLACKWELL_REGISTER_ON_GA10X  // error: this register belongs to another block
  static_cast<void>(ga10x.get(BlackwellWpr2High::page));
#endif
#ifdef SPEED_SELECT_ON_GB10X  // error: this register belongs to another block
  gb10x.modify(SpeedSelect0::fmla32(Override::full));
#endif
#ifdef GB10X_REGISTER_ON_GB20X  // error: this register belongs to another block
  static_cast<void>(gb20x.read<FspBoot>());
#endif
#ifdef QUESTION_THAT_THE_FAMILY_CANNOT_ANSWER  // error: no matching function
  confidential_mode(ga10x);
#endif
#ifdef WRITE_THE_MASK  // error: this field is read-only
  ga10x.modify(SpeedSelectMask::host_may_write(true));
#endif
#ifdef WRITE_THE_WHOLE_MASK  // error: this register has no read-write field
  ga10x.write(Value<SpeedSelectMask>{0xffffffff});
#endif
#ifdef WRITE_A_FUSE  // error: this field is read-only
  ga10x.write(Fmla32Fuse::rate(Rate::full));
#endif
#ifdef VIEW_OF_A_TEMPORARY  // error: deleted
  Gpu(function).require<Ga10x>();
#endif
}
