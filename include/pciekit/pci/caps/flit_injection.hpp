// Flit Error Injection (PCIe Base 7.8.13). Enabling it corrupts traffic, so nothing is restored.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct FlitInjection : ExtendedCapability<0x0034> {
  static constexpr std::string_view name = "flit_injection";
  static constexpr std::string_view title = "Flit Error Injection";
};

enum class FlitKind : std::uint8_t {};
constexpr std::string_view to_string(FlitKind kind) {
  return label(kind, {"any", "not idle", "payload", "NOP", "idle",
                      "payload, then the same sequence number", "payload, one sequence number"});
}

enum class InjectedError : std::uint8_t {};
constexpr std::string_view to_string(InjectedError error) {
  return label(error, {"random", "correctable in one group", "correctable in three groups",
                       "uncorrectable"});
}

enum class InjectionStatus : std::uint8_t { not_started, started, completed, failed };
constexpr std::string_view to_string(InjectionStatus status) {
  return label(status, {"not started", "started", "completed", "failed"});
}

PCIEKIT_REGISTER(FlitInjectionControl1, FlitInjection, 0x08, std::uint32_t, .restore = false) {
  PCIEKIT_FIELD(enable, 0, 0, rw, bool);
  PCIEKIT_FIELD(transmitted, 1, 1, rw, bool);
  PCIEKIT_FIELD(received, 2, 2, rw, bool);
  PCIEKIT_FIELD(data_rates, 15, 3, rw, Hex, .confidence = Confidence::inferred);
  PCIEKIT_FIELD(errors, 20, 16, rw, unsigned);
  PCIEKIT_FIELD(spacing, 28, 21, rw, unsigned);
  PCIEKIT_FIELD(flit_kind, 31, 29, rw, FlitKind);
};

PCIEKIT_REGISTER(FlitInjectionControl2, FlitInjection, 0x0c, std::uint32_t, .restore = false) {
  PCIEKIT_FIELD(consecutive, 2, 0, rw, unsigned);
  PCIEKIT_FIELD(error, 4, 3, rw, InjectedError);
  PCIEKIT_FIELD(offset, 11, 5, rw, unsigned);
  PCIEKIT_FIELD(magnitude, 19, 12, rw, Hex);
};

PCIEKIT_REGISTER(FlitInjectionStatus, FlitInjection, 0x10, std::uint32_t) {
  PCIEKIT_FIELD(transmitted, 1, 0, ro, InjectionStatus);
  PCIEKIT_FIELD(received, 3, 2, ro, InjectionStatus);
};

PCIEKIT_REGISTER(FlitInjectionOrderedSetControl1, FlitInjection, 0x14, std::uint32_t,
                 .restore = false) {
  PCIEKIT_FIELD(enable, 0, 0, rw, bool);
  PCIEKIT_FIELD(transmitted, 1, 1, rw, bool);
  PCIEKIT_FIELD(received, 2, 2, rw, bool);
  PCIEKIT_FIELD(errors, 7, 3, rw, unsigned);
  PCIEKIT_FIELD(spacing, 15, 8, rw, unsigned);
  PCIEKIT_FIELD(ts0, 16, 16, rw, bool);
  PCIEKIT_FIELD(ts1, 17, 17, rw, bool);
  PCIEKIT_FIELD(ts2, 18, 18, rw, bool);
  PCIEKIT_FIELD(skp, 19, 19, rw, bool);
  PCIEKIT_FIELD(eieos, 20, 20, rw, bool);
  PCIEKIT_FIELD(eios, 21, 21, rw, bool);
  PCIEKIT_FIELD(sds, 22, 22, rw, bool);
  PCIEKIT_FIELD(polling, 23, 23, rw, bool);
  PCIEKIT_FIELD(configuration, 24, 24, rw, bool);
  PCIEKIT_FIELD(l0, 25, 25, rw, bool);
  PCIEKIT_FIELD(recovery, 26, 26, rw, bool);
  PCIEKIT_FIELD(equalization_phase_0_and_1, 27, 27, rw, bool);
  PCIEKIT_FIELD(equalization_phase_2, 28, 28, rw, bool);
  PCIEKIT_FIELD(equalization_phase_3, 29, 29, rw, bool);
};

PCIEKIT_REGISTER(FlitInjectionOrderedSetControl2, FlitInjection, 0x18, std::uint32_t,
                 .restore = false) {
  PCIEKIT_FIELD(bytes, 15, 0, rw, Hex);
  PCIEKIT_FIELD(lanes, 31, 16, rw, Hex);
};

/// Of transmitted ordered sets, then of received ones.
PCIEKIT_REGISTER(FlitInjectionOrderedSetStatus, FlitInjection, 0x1c, std::uint32_t, .count = 2) {
  PCIEKIT_FIELD(ts0, 1, 0, ro, InjectionStatus);
  PCIEKIT_FIELD(ts1, 3, 2, ro, InjectionStatus);
  PCIEKIT_FIELD(ts2, 5, 4, ro, InjectionStatus);
  PCIEKIT_FIELD(skp, 7, 6, ro, InjectionStatus);
  PCIEKIT_FIELD(eieos, 9, 8, ro, InjectionStatus);
  PCIEKIT_FIELD(eios, 11, 10, ro, InjectionStatus);
  PCIEKIT_FIELD(sds, 13, 12, ro, InjectionStatus);
  PCIEKIT_FIELD(polling, 15, 14, ro, InjectionStatus);
  PCIEKIT_FIELD(configuration, 17, 16, ro, InjectionStatus);
  PCIEKIT_FIELD(l0, 19, 18, ro, InjectionStatus);
  PCIEKIT_FIELD(recovery, 21, 20, ro, InjectionStatus);
  PCIEKIT_FIELD(equalization_phase_0_and_1, 23, 22, ro, InjectionStatus);
  PCIEKIT_FIELD(equalization_phase_2, 25, 24, ro, InjectionStatus);
  PCIEKIT_FIELD(equalization_phase_3, 27, 26, ro, InjectionStatus);
};

}  // namespace pciekit
