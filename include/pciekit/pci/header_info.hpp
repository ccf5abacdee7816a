// The header's table for a function whose type is known only at run time.
#pragma once

#include <pciekit/core/reflect.hpp>
#include <pciekit/pci/config.hpp>
#include <pciekit/pci/header.hpp>

namespace pciekit {

/// For a type that no specification defines, the registers that all types share.
inline const BlockInfo& header_info(HeaderLayout layout) {
  switch (layout) {
    case HeaderLayout::endpoint:
      return block_info<EndpointHeader>;
    case HeaderLayout::bridge:
      return block_info<BridgeHeader>;
    case HeaderLayout::cardbus:
      return block_info<CardbusHeader>;
  }
  return block_info<Header>;
}

/// The offset at which a header of this type ends.
constexpr Offset header_end(HeaderLayout layout) {
  return layout == HeaderLayout::cardbus ? CardbusLegacyAddress::Position::value + 4 : header_size;
}

}  // namespace pciekit
