// The arguments `[FN...] [-s ADDRESSES] [-d IDS]`, which the inspecting subcommands share.
#pragma once

#include <optional>
#include <string>
#include <utility>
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

  /// With one FN that must be given, so that other arguments can follow it.
  void declare_required(Parameters& parameters) {
    parameters.positional("FN", words_.emplace_back(), "The functions")
        .required()
        .completes_functions();
    declare_filters(parameters);
  }

  /// With -s or -d, FN may be left out, as setpci's users will. Gives back the word that took its
  /// place, if `is_other` says that it is something else.
  template <class Predicate>
  std::optional<std::string> give_back(Predicate is_other) {
    if ((!slot_ && !ids_) || !is_other(words_.front())) return std::nullopt;
    return std::exchange(words_, {}).front();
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
  void declare_filters(Parameters& parameters) {
    parameters.option("-s,--slot", "SLOT", slot_, "Only at [[domain:]bus:][device][.function]");
    parameters.option("-d,--device", "IDS", ids_, "Only [vendor]:[device][:class[:interface]]");
  }

  std::vector<std::string> words_;
  std::optional<std::string> slot_;
  std::optional<std::string> ids_;
};

}  // namespace pciekit::tool
