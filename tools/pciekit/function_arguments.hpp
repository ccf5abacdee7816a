// The arguments `[FN...] [-s ADDRESSES] [-d IDS]`, which the inspecting subcommands share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <pciekit/pci/filter.hpp>

#include "context.hpp"

namespace pciekit::tool {

class FunctionArguments {
 public:
  void declare(Parameters& parameters) {
    parameters.positional("FN", words_, "The functions; by default all").completes_functions();
    declare_filters(parameters);
  }

  /// For a subcommand whose other arguments follow one FN, which it hands to `take_first`.
  void declare_filters(Parameters& parameters) {
    parameters.option("-s,--slot", "SLOT", slot_, "Only at [[domain:]bus:][device][.function]");
    parameters.option("-d,--device", "IDS", ids_, "Only [vendor]:[device][:class[:interface]]");
  }

  [[nodiscard]] bool filtered() const { return slot_ || ids_; }

  void take_first(std::vector<std::string>& words) {
    words_ = {words.front()};
    words.erase(words.begin());
  }

  /// Never empty: throws `InputError` instead.
  std::vector<Function> functions(Context& context) const {
    const AddressFilter addresses(slot_.value_or(""));
    const IdentityFilter identities(ids_.value_or(":"));
    std::vector<Function> chosen = context.select(words_);
    std::erase_if(chosen, [&](Function function) {
      return !addresses.matches(function.address()) ||
             (ids_ && !identities.matches(function.identity()));
    });
    if (chosen.empty()) {
      throw InputError("no function matches" + (slot_ ? " -s " + cited(*slot_) : "") +
                       (ids_ ? " -d " + cited(*ids_) : ""));
    }
    return chosen;
  }

 private:
  std::vector<std::string> words_;
  std::optional<std::string> slot_;
  std::optional<std::string> ids_;
};

}  // namespace pciekit::tool
