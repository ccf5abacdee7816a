// Choosing functions as people name them: by address, by role, or by role and number.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <pciekit/core/error.hpp>
#include <pciekit/core/text.hpp>
#include <pciekit/pci/identity.hpp>
#include <pciekit/pci/machine.hpp>

namespace pciekit {

/// In order of address, which is also how `gpu0`, `gpu1` and so on are numbered.
inline std::vector<Function> functions_with(Machine& machine, Role role) {
  std::vector<Function> functions = machine.functions();
  std::erase_if(functions, [&](Function function) { return role_of(function.identity()) != role; });
  return functions;
}

namespace detail {

inline std::vector<Function> select_by_word(Machine& machine, std::string_view word) {
  if (word.find(':') != std::string_view::npos) return {machine.at(word)};
  const std::string name = lower_case(word);
  if (name == "all") return machine.functions();
  for (const Role role : {Role::gpu, Role::nic, Role::nvme, Role::bridge}) {
    const std::string kind(to_string(role));
    if (!name.starts_with(kind)) continue;
    const auto number = parse_number<std::size_t>(std::string_view(name).substr(kind.size()));
    if (name != kind && !number) break;
    std::vector<Function> found = functions_with(machine, role);
    if (!number || found.empty()) return found;
    if (*number < found.size()) return {found[*number]};
    throw InputError(cited(word) + " matches no function: the last is " + kind +
                     std::to_string(found.size() - 1));
  }
  throw InputError(cited(word) +
                   " names no function: expected an address such as 0000:3b:00.0, or gpu, nic, "
                   "nvme, bridge or all, or one with a number such as gpu0");
}

}  // namespace detail

/// The functions that any of `words` names, each once and in order of address. A word is an
/// address, `gpu`, `nic`, `nvme`, `bridge`, one of those with a number, `all`, or several joined by
/// commas. Throws `InputError` for a word that is malformed or matches nothing.
inline std::vector<Function> select(Machine& machine, std::span<const std::string> words) {
  std::vector<Function> chosen;
  for (std::string_view rest : words) {
    do {
      const std::string_view word = trimmed(take_until(rest, ','));
      const std::vector<Function> found = detail::select_by_word(machine, word);
      if (found.empty()) throw InputError(cited(word) + " matches no function");
      chosen.insert(chosen.end(), found.begin(), found.end());
    } while (!rest.empty());
  }
  std::ranges::sort(chosen, {}, &Function::address);
  chosen.erase(std::ranges::unique(chosen, {}, &Function::address).begin(), chosen.end());
  return chosen;
}

}  // namespace pciekit
