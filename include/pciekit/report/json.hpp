// Small JSON documents, built in memory. `report/json_writer.hpp` streams the large ones.
#pragma once

#include <optional>
#include <string>

#include <nlohmann/json.hpp>

#include <pciekit/core/address.hpp>

template <>
struct nlohmann::adl_serializer<pciekit::Address> {
  template <class Json>
  static void to_json(Json& json, pciekit::Address address) {
    json = pciekit::to_string(address);
  }
};

namespace pciekit::report {

/// Keys keep the order in which they were added.
using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// One line of ASCII, whatever bytes the strings hold. What is not UTF-8 becomes U+FFFD.
inline std::string to_text(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace pciekit::report
