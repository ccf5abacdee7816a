// What was read from NVIDIA GPUs, and what became of unlocking them, as text and as JSON.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pciekit/core/reflect.hpp>
#include <pciekit/fabric/links.hpp>
#include <pciekit/nvidia/info.hpp>
#include <pciekit/nvidia/unlock_plan.hpp>
#include <pciekit/report/json.hpp>
#include <pciekit/report/output.hpp>
#include <pciekit/report/table.hpp>

namespace pciekit::report {

inline constexpr std::string_view unlock_limits =
    "pciekit alone does not unlock a stock card, and unlocking has run only on the simulator.";

namespace detail {

/// One item of a `GpuInfo`, for either form.
struct GpuItem {
  std::string_view key;
  Json value;
  std::string text;
  Confidence confidence;
  std::string_view label = "";  ///< For text, where the key will not do.
};

inline std::vector<GpuItem> rate_items(Value<nvidia::SpeedReadout> readout) {
  std::vector<GpuItem> items;
  for (const FieldInfo& field : register_info<nvidia::SpeedReadout>.fields) {
    std::string rate;
    field.append_label(rate, field.value_in(readout.raw));
    if (rate.empty()) rate = "reserved";
    items.push_back({field.name, rate, rate, field.confidence});
  }
  return items;
}

inline std::vector<GpuItem> gpu_items(const nvidia::GpuInfo& info) {
  std::vector<GpuItem> items;
  const auto flag = [&](std::string_view key, const auto& item, const char* yes, const char* no) {
    if (item) items.push_back({key, item->value, item->value ? yes : no, item->confidence});
  };
  const auto number = [&](std::string_view key, const auto& item) {
    if (item) items.push_back({key, item->value, std::to_string(item->value), item->confidence});
  };
  const auto word = [&](std::string_view key, const auto& item) {
    if (!item) return;
    const std::string text(to_string(item->value));
    items.push_back({key, text, text, item->confidence});
  };
  word("chip", info.chip);
  if (info.chip) items.back().text += info.revision ? " rev " + *info.revision : ", by its ID";
  word("virtualization", info.virtualization);
  flag("firewall_raised", info.firewall_raised, "yes", "no");
  flag("firmware_booted", info.booted, "yes", "no");
  flag("initialized_by_driver", info.initialized_by_driver, "yes", "no");
  number("memory_mib", info.memory_mebibytes);
  if (info.memory_mebibytes) {
    items.back().label = "memory";
    items.back().text += " MiB";
  }
  flag("ecc", info.ecc, "on", "off");
  word("confidential_computing", info.confidential_mode);
  number("peer_clique", info.peer_clique);
  flag("speed_select_open", info.speed_select_open, "yes", "no: locked by privilege mask");
  if (info.rates) {
    const std::string readout = hex(info.rates->value.raw, 8);
    items.push_back({"rate_readout", readout, readout, info.rates->confidence});
  }
  return items;
}

inline Json attested_json(const std::vector<GpuItem>& items) {
  Json json = Json::object();
  for (const GpuItem& item : items) {
    json[std::string(item.key)] = {{"value", item.value},
                                   {"confidence", to_string(item.confidence)}};
  }
  return json;
}

inline Json rates_json(std::optional<Value<nvidia::SpeedReadout>> readout) {
  if (!readout) return nullptr;
  return {{"readout", hex(readout->raw, 8)},
          {"full_rate", nvidia::at_full_rate(*readout)},
          {"rates", attested_json(rate_items(*readout))}};
}

}  // namespace detail

/// `00400080 (inferred: fmla32 1/2, imla4 1/2)`.
inline std::string describe(Value<nvidia::SpeedReadout> readout) {
  std::string reduced;
  for (const detail::GpuItem& item : detail::rate_items(readout)) {
    if (item.text == to_string(nvidia::Rate::full)) continue;
    reduced += (reduced.empty() ? "" : ", ") + std::string(item.key) + ' ' + item.text;
  }
  if (nvidia::at_full_rate(readout)) return hex(readout.raw, 8) + " (full rate)";
  return hex(readout.raw, 8) + (reduced.empty() ? "" : " (inferred: " + reduced + ')');
}

/// `name` is the product's, or "".
inline void write_text(Output& out, const nvidia::GpuInfo& info, std::string_view name) {
  out.print(Style::heading, "{} {}{}{}\n", info.address, to_string(info.identity),
            name.empty() ? "" : " ", printable(name));
  Table table;
  const auto add = [&](const std::vector<detail::GpuItem>& items, const char* prefix) {
    for (const detail::GpuItem& item : items) {
      std::string label = prefix + std::string(item.label.empty() ? item.key : item.label);
      std::ranges::replace(label, '_', ' ');
      table.add({label, item.text, {to_string(item.confidence), Style::dim}});
    }
  };
  if (info.driver) table.add({"driver", info.driver->empty() ? "none" : *info.driver});
  if (info.link) table.add({"link", to_string(*info.link)});
  add(detail::gpu_items(info), "");
  if (info.rates) add(detail::rate_items(info.rates->value), "rate ");
  table.write(out, "  ");
  for (const std::string& gap : info.gaps)
    out.print(Style::unknown, "  not read: {}\n", printable(gap));
}

inline Json to_json(const nvidia::GpuInfo& info) {
  Json json{{"address", info.address},
            {"id", to_string(info.identity)},
            {"driver", or_null(info.driver)},
            {"link", info.link ? Json(to_string(*info.link)) : Json()},
            {"revision", or_null(info.revision)}};
  if (info.chip) json["family"] = to_string(nvidia::family_of(info.chip->value));
  json.update(detail::attested_json(detail::gpu_items(info)));
  if (info.rates) json["rates"] = detail::attested_json(detail::rate_items(info.rates->value));
  json["not_read"] = info.gaps;
  return json;
}

inline void write_text(Output& out, const nvidia::UnlockResult& result) {
  using nvidia::Outcome;
  const bool ready = result.outcome == Outcome::ready;
  out.print("{}{}: ", result.address, result.chip ? ' ' + to_string(*result.chip) : "");
  out.write(ready                ? Style::plain
            : result.succeeded() ? Style::good
                                 : Style::bad,
            to_string(result.outcome));
  for (std::string_view rest = result.reason, lead = ": "; !rest.empty(); lead = "\n  ") {
    out.print("{}{}", lead, printable(take_until(rest, '\n')));
  }
  out.write("\n");
  const bool moved = result.after != result.before;
  if (result.before)
    out.print("  readout{} {}\n", moved ? " before" : "", describe(*result.before));
  if (moved && result.after) out.print("  readout after  {}\n", describe(*result.after));
  if (!ready && !result.succeeded()) out.print("  The card is left {}.\n", to_string(result.left));
}

inline Json to_json(const nvidia::UnlockResult& result) {
  return {{"address", result.address},
          {"chip", result.chip ? Json(to_string(*result.chip)) : Json()},
          {"outcome", label(result.outcome, {"ready", "unlocked", "already-unlocked", "locked",
                                             "other-chip", "skipped", "failed"})},
          {"summary", to_string(result.outcome)},
          {"reason", result.reason},
          {"left", label(result.left, {"untouched", "as-found", "changed", "unknown"})},
          {"before", detail::rates_json(result.before)},
          {"after", detail::rates_json(result.after)}};
}

}  // namespace pciekit::report
