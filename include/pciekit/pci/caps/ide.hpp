// Integrity and Data Encryption (PCIe Base 7.9.26).
//
// The link streams come first. Each selective stream then has five dwords, and three for each of
// its address ranges. A reset destroys a stream's keys, so the stream is never enabled again by a
// restore.
#pragma once

#include <cstdint>
#include <string_view>

#include <pciekit/pci/capability.hpp>

namespace pciekit {

struct IdeCapability;

struct Ide : ExtendedCapability<0x0030> {
  static constexpr std::string_view name = "ide";
  static constexpr std::string_view title = "Integrity and Data Encryption";

  template <class Block>
  static std::uint32_t variant(const Block& ide) {
    return ide.template read<IdeCapability>().raw;
  }
};

enum class IdeAlgorithm : std::uint8_t { aes_gcm_256 };
constexpr std::string_view to_string(IdeAlgorithm algorithm) {
  return label(algorithm, {"AES-GCM 256, 96-bit MAC"});
}

enum class IdeAggregation : std::uint8_t {};
constexpr std::string_view to_string(IdeAggregation aggregation) {
  return label(aggregation, {"none", "2 TLPs", "4 TLPs", "8 TLPs"});
}

enum class IdeHeaderEncryption : std::uint8_t {};
constexpr std::string_view to_string(IdeHeaderEncryption encryption) {
  return label(encryption,
               {"none", "address 17:2", "address 25:2", "address 33:2", "address 41:2"});
}

enum class IdeState : std::uint8_t { insecure, secure = 2 };
constexpr std::string_view to_string(IdeState state) {
  return label(state, {"insecure", "", "secure"});
}

PCIEKIT_REGISTER(IdeCapability, Ide, 0x04, std::uint32_t) {
  PCIEKIT_FIELD(link_streams, 0, 0, ro, bool);
  PCIEKIT_FIELD(selective_streams, 1, 1, ro, bool);
  PCIEKIT_FIELD(flow_through, 2, 2, ro, bool);
  PCIEKIT_FIELD(partial_header_encryption, 3, 3, ro, bool);
  PCIEKIT_FIELD(aggregation, 4, 4, ro, bool);
  PCIEKIT_FIELD(pcrc, 5, 5, ro, bool);
  PCIEKIT_FIELD(key_management, 6, 6, ro, bool);
  PCIEKIT_FIELD(selective_config_requests, 7, 7, ro, bool);
  PCIEKIT_FIELD(algorithm, 12, 8, ro, IdeAlgorithm);
  PCIEKIT_FIELD(last_link_stream, 15, 13, ro, unsigned);
  PCIEKIT_FIELD(last_selective_stream, 23, 16, ro, unsigned);
  PCIEKIT_FIELD(tee_limited, 24, 24, ro, bool);
};

PCIEKIT_REGISTER(IdeControl, Ide, 0x08, std::uint32_t) {
  PCIEKIT_FIELD(flow_through, 2, 2, rw, bool);
};

#define PCIEKIT_DETAIL_IDE_STREAM_CONTROL                            \
  PCIEKIT_FIELD(enable, 0, 0, rw, bool, .restore = false);           \
  PCIEKIT_FIELD(non_posted_aggregation, 3, 2, rw, IdeAggregation);   \
  PCIEKIT_FIELD(posted_aggregation, 5, 4, rw, IdeAggregation);       \
  PCIEKIT_FIELD(completion_aggregation, 7, 6, rw, IdeAggregation);   \
  PCIEKIT_FIELD(pcrc, 8, 8, rw, bool);                               \
  PCIEKIT_FIELD(header_encryption, 13, 10, rw, IdeHeaderEncryption); \
  PCIEKIT_FIELD(algorithm, 18, 14, rw, IdeAlgorithm);                \
  PCIEKIT_FIELD(traffic_class, 21, 19, rw, unsigned);                \
  PCIEKIT_FIELD(id, 31, 24, rw, unsigned)

#define PCIEKIT_DETAIL_IDE_STREAM_STATUS    \
  PCIEKIT_FIELD(state, 3, 0, ro, IdeState); \
  PCIEKIT_RESERVED(30, 4, rsvdz);           \
  PCIEKIT_FIELD(integrity_failure_received, 31, 31, rw1c, bool)

PCIEKIT_REGISTER(IdeLinkControl, Ide, 0x0c, std::uint32_t, .stride = 8) {
  PCIEKIT_DETAIL_IDE_STREAM_CONTROL;

  static unsigned elements(const auto& ide) {
    if (!IdeCapability::link_streams.decode(ide.variant())) return 0;
    return IdeCapability::last_link_stream.decode(ide.variant()) + 1;
  }
};

PCIEKIT_REGISTER(IdeLinkStatus, Ide, 0x10, std::uint32_t, .stride = 8) {
  PCIEKIT_DETAIL_IDE_STREAM_STATUS;

  static unsigned elements(const auto& ide) { return IdeLinkControl::elements(ide); }
};

PCIEKIT_REGISTER(IdeSelectiveCapability, Ide, 0x0c, std::uint32_t) {
  PCIEKIT_FIELD(address_ranges, 3, 0, ro, unsigned);

  static constexpr Offset stream_size = 20;
  static constexpr Offset range_size = 12;

  static unsigned elements(const auto& ide) {
    unsigned streams = 0;
    walk(ide, [&](Offset /*stream*/, unsigned /*ranges*/) { return ++streams != 0; });
    return streams;
  }
  static Offset locate(const auto& ide, unsigned index) {
    return walk(ide, [&](Offset /*stream*/, unsigned /*ranges*/) { return index-- != 0; });
  }

  /// Calls `visit(offset, ranges)` for each stream that starts within config space, until that
  /// returns false. Returns the offset at which it stopped.
  template <class Block, Bus B>
  static Offset walk(const View<Block, B>& ide, auto visit) {
    const Value<IdeCapability> capability{ide.variant()};
    const unsigned streams = capability[IdeCapability::selective_streams]
                                 ? capability[IdeCapability::last_selective_stream] + 1
                                 : 0;
    Offset offset =
        Position::value + options_of<IdeLinkControl>.stride * IdeLinkControl::elements(ide);
    for (unsigned stream = 0; stream < streams && ide.base() + offset < extended_config_size;
         ++stream) {
      const unsigned ranges =
          RegisterView<Self, B>(ide.bus(), ide.base() + offset).get(address_ranges);
      if (!visit(offset, ranges)) break;
      offset += stream_size + range_size * ranges;
    }
    return offset;
  }
};

PCIEKIT_REGISTER(IdeSelectiveControl, Ide, 0x10, std::uint32_t) {
  PCIEKIT_DETAIL_IDE_STREAM_CONTROL;
  PCIEKIT_FIELD(config_requests, 9, 9, rw, bool);
  PCIEKIT_FIELD(default_stream, 22, 22, rw, bool);
  PCIEKIT_FIELD(tee_limited, 23, 23, rw, bool);

  static unsigned elements(const auto& ide) { return IdeSelectiveCapability::elements(ide); }
  static Offset locate(const auto& ide, unsigned index) {
    return IdeSelectiveCapability::locate(ide, index) + 4;
  }
};

PCIEKIT_REGISTER(IdeSelectiveStatus, Ide, 0x14, std::uint32_t) {
  PCIEKIT_DETAIL_IDE_STREAM_STATUS;

  static unsigned elements(const auto& ide) { return IdeSelectiveCapability::elements(ide); }
  static Offset locate(const auto& ide, unsigned index) {
    return IdeSelectiveCapability::locate(ide, index) + 8;
  }
};

#undef PCIEKIT_DETAIL_IDE_STREAM_CONTROL
#undef PCIEKIT_DETAIL_IDE_STREAM_STATUS

PCIEKIT_REGISTER(IdeRequesterLimit, Ide, 0x18, std::uint32_t) {
  PCIEKIT_FIELD(id, 23, 8, rw, Hex);

  static unsigned elements(const auto& ide) { return IdeSelectiveCapability::elements(ide); }
  static Offset locate(const auto& ide, unsigned index) {
    return IdeSelectiveCapability::locate(ide, index) + 12;
  }
};

PCIEKIT_REGISTER(IdeRequesterBase, Ide, 0x1c, std::uint32_t) {
  PCIEKIT_FIELD(valid, 0, 0, rw, bool);
  PCIEKIT_FIELD(id, 23, 8, rw, Hex);
  PCIEKIT_FIELD(segment, 31, 24, rw, Hex);

  static unsigned elements(const auto& ide) { return IdeSelectiveCapability::elements(ide); }
  static Offset locate(const auto& ide, unsigned index) {
    return IdeSelectiveCapability::locate(ide, index) + 16;
  }
};

/// The address ranges of all selective streams, those of stream 0 first.
PCIEKIT_REGISTER(IdeAddress, Ide, 0x20, std::uint32_t) {
  PCIEKIT_FIELD(valid, 0, 0, rw, bool);
  PCIEKIT_FIELD(base, 19, 8, rw, Hex);    ///< Bits 31:20 of the first address.
  PCIEKIT_FIELD(limit, 31, 20, rw, Hex);  ///< Bits 31:20 of the last.

  static unsigned elements(const auto& ide) {
    unsigned total = 0;
    IdeSelectiveCapability::walk(ide, [&](Offset /*stream*/, unsigned ranges) {
      total += ranges;
      return true;
    });
    return total;
  }
  static Offset locate(const auto& ide, unsigned index) {
    using Stream = IdeSelectiveCapability;
    const Offset stream = Stream::walk(ide, [&](Offset /*stream*/, unsigned ranges) {
      if (index < ranges) return false;
      index -= ranges;
      return true;
    });
    return stream + Stream::stream_size + Stream::range_size * index;
  }
};

PCIEKIT_REGISTER(IdeAddressLimitUpper, Ide, 0x24, std::uint32_t) {
  PCIEKIT_FIELD(address, 31, 0, rw, Hex);

  static unsigned elements(const auto& ide) { return IdeAddress::elements(ide); }
  static Offset locate(const auto& ide, unsigned index) {
    return IdeAddress::locate(ide, index) + 4;
  }
};

PCIEKIT_REGISTER(IdeAddressBaseUpper, Ide, 0x28, std::uint32_t) {
  PCIEKIT_FIELD(address, 31, 0, rw, Hex);

  static unsigned elements(const auto& ide) { return IdeAddress::elements(ide); }
  static Offset locate(const auto& ide, unsigned index) {
    return IdeAddress::locate(ide, index) + 8;
  }
};

}  // namespace pciekit
