#include "subcommand.hpp"

#include <algorithm>
#include <vector>

namespace pciekit::tool {
namespace {

std::vector<Verb>& verb_registry() {
  static std::vector<Verb> registry;
  return registry;
}

}  // namespace

const std::vector<Verb>& verbs() { return verb_registry(); }

void add_verb(const Verb& verb) {
  auto& registry = verb_registry();
  registry.insert(std::ranges::upper_bound(registry, verb.name, {}, &Verb::name), verb);
}

}  // namespace pciekit::tool
