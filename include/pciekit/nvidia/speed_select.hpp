// The rates at which the SMs issue each class of instruction.
//
// NVIDIA publishes the classes, their order and the meaning of a rate (ctrl2080gr.h), but none of
// these registers. Their addresses are from owners' reports, and the places of their fields are
// inferred from that order. The mask and the fuses are read-only here: pciekit never writes them.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/core/register.hpp>
#include <pciekit/nvidia/registers.hpp>

#define PCIEKIT_DETAIL_REPORTED(Name, Block, offset, ...) \
  PCIEKIT_REGISTER(Name, Block, offset, std::uint32_t,    \
                   __VA_ARGS__ __VA_OPT__(, ).confidence = Confidence::community_reported)
#define PCIEKIT_DETAIL_INFERRED(name, high, low, access, Type) \
  PCIEKIT_FIELD(name, high, low, access, Type, .confidence = Confidence::inferred)

namespace pciekit::nvidia {

/// What the host may ask for, and the mask that guards it.
struct SpeedOverrides : Bar0Block {};
/// What the fuses set, and what is in effect.
struct SpeedStatus : Bar0Block {};

enum class Rate : std::uint8_t { full, half, quarter, eighth, one_16th, one_32nd, one_64th };
constexpr std::string_view to_string(Rate rate) {
  return label(rate, {"full", "1/2", "1/4", "1/8", "1/16", "1/32", "1/64"});
}

enum class DoubleRate : std::uint8_t { full, reduced };
constexpr std::string_view to_string(DoubleRate rate) { return label(rate, {"full", "reduced"}); }

/// A `Rate` and an enable bit above it. Without that bit the fuse decides, whatever the rate is.
enum class Override : std::uint8_t { none = 0, full = 8 };

constexpr Override override_to(Rate rate) {
  return static_cast<Override>(static_cast<unsigned>(Override::full) | static_cast<unsigned>(rate));
}
constexpr bool enabled(Override selection) { return selection >= Override::full; }
constexpr Rate rate_of(Override selection) {
  return static_cast<Rate>(static_cast<unsigned>(selection) & 7);
}
constexpr std::string_view to_string(Override selection) {
  return enabled(selection) ? to_string(rate_of(selection)) : "as fused";
}

/// On a stock card its low byte is 8f: all may read, and only signed firmware may write.
PCIEKIT_DETAIL_REPORTED(SpeedSelectMask, SpeedOverrides, 0x823804) {
  PCIEKIT_NVIDIA_PRIVILEGE_MASK;
};

// They outlast an FLR and not a loss of power. Nothing is known of a bus reset: count on nothing.

PCIEKIT_DETAIL_REPORTED(SpeedSelect0, SpeedOverrides, 0x82381c, .reset_by = Reset::conventional) {
  PCIEKIT_DETAIL_INFERRED(imla0, 3, 0, rw, Override);
  PCIEKIT_DETAIL_INFERRED(fmla16, 7, 4, rw, Override);
  PCIEKIT_DETAIL_INFERRED(dp, 11, 8, rw, Override);
  PCIEKIT_DETAIL_INFERRED(fmla32, 15, 12, rw, Override);
  PCIEKIT_DETAIL_INFERRED(ffma, 19, 16, rw, Override);
  PCIEKIT_DETAIL_INFERRED(imla1, 23, 20, rw, Override);
  PCIEKIT_DETAIL_INFERRED(imla2, 27, 24, rw, Override);
  PCIEKIT_DETAIL_INFERRED(imla3, 31, 28, rw, Override);
};

PCIEKIT_DETAIL_REPORTED(SpeedSelect1, SpeedOverrides, 0x823820, .reset_by = Reset::conventional) {
  PCIEKIT_FIELD(imla4, 3, 0, rw, Override);
};

/// The rates in effect. A selection that was written proves nothing; this does.
PCIEKIT_DETAIL_REPORTED(SpeedReadout, SpeedStatus, 0x823818) {
  PCIEKIT_DETAIL_INFERRED(imla0, 2, 0, ro, Rate);
  PCIEKIT_DETAIL_INFERRED(fmla16, 5, 3, ro, Rate);
  PCIEKIT_DETAIL_INFERRED(dp, 6, 6, ro, DoubleRate);
  PCIEKIT_DETAIL_INFERRED(fmla32, 9, 7, ro, Rate);
  PCIEKIT_DETAIL_INFERRED(ffma, 12, 10, ro, Rate);
  PCIEKIT_DETAIL_INFERRED(imla1, 15, 13, ro, Rate);
  PCIEKIT_DETAIL_INFERRED(imla2, 18, 16, ro, Rate);
  PCIEKIT_DETAIL_INFERRED(imla3, 21, 19, ro, Rate);
  PCIEKIT_DETAIL_INFERRED(imla4, 24, 22, ro, Rate);
};

/// Judged by the whole word, as unrestricted cards read, so that no inferred layout is relied on.
constexpr bool at_full_rate(Value<SpeedReadout> readout) { return readout.raw == 0; }

PCIEKIT_DETAIL_REPORTED(DpFuse, SpeedStatus, 0x820224) {
  PCIEKIT_FIELD(rate, 0, 0, ro, DoubleRate);
};
PCIEKIT_DETAIL_REPORTED(FfmaFuse, SpeedStatus, 0x82059c) { PCIEKIT_FIELD(rate, 2, 0, ro, Rate); };
PCIEKIT_DETAIL_REPORTED(Fmla16Fuse, SpeedStatus, 0x8207d4) { PCIEKIT_FIELD(rate, 2, 0, ro, Rate); };
PCIEKIT_DETAIL_REPORTED(Fmla32Fuse, SpeedStatus, 0x8207d8) { PCIEKIT_FIELD(rate, 2, 0, ro, Rate); };
PCIEKIT_DETAIL_REPORTED(ImlaFuse, SpeedStatus, 0x8207dc, .count = 5) {
  PCIEKIT_FIELD(rate, 2, 0, ro, Rate);
};

}  // namespace pciekit::nvidia

#undef PCIEKIT_DETAIL_REPORTED
#undef PCIEKIT_DETAIL_INFERRED
