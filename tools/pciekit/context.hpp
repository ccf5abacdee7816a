// What a subcommand works with: the machine, the person, and the output.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pciekit/core/clock.hpp>
#include <pciekit/pci/machine.hpp>
#include <pciekit/report/json.hpp>
#include <pciekit/report/json_writer.hpp>
#include <pciekit/report/names.hpp>
#include <pciekit/report/output.hpp>

#include "options.hpp"
#include "source.hpp"
#include "subcommand.hpp"

namespace pciekit {
class Catalog;
}

namespace pciekit::tool {

/// Every capability that pciekit declares, reflected in one file for the whole program.
const Catalog& catalog();

class Context {
 public:
  Context(const Options& options, report::Output& out) : options_(&options), out_(&out) {}

  [[nodiscard]] const Options& options() const { return *options_; }
  [[nodiscard]] bool json() const { return options_->json; }
  [[nodiscard]] bool simulated() const { return options_->preset.has_value(); }
  /// Neither simulated nor a file.
  [[nodiscard]] bool live() const { return !simulated() && !options_->file; }

  /// Opened on first use; read-only unless `writable_machine` came first.
  Machine& machine();
  /// A subcommand that writes calls this before anything else that uses the machine. Throws
  /// `Refused` for a file. Under --dry-run it is `machine()`, so a rehearsal works on any source.
  Machine& writable_machine();
  /// The machine's own time: virtual if it is simulated.
  Clock& clock();

  /// What the FN words name, in order of address; with no words, every function. Throws
  /// `InputError` if a word matches nothing.
  std::vector<Function> select(std::span<const std::string> words);
  std::vector<Function> select(const std::string& word) { return select({&word, 1}); }
  /// The addresses of the same.
  std::vector<Address> addresses(std::span<const std::string> words);
  std::vector<Address> addresses(const std::string& word) { return addresses({&word, 1}); }

  /// The step before any write. Shows `plan`, which is lines of text, and returns whether to carry
  /// it out: false under --dry-run. For a live machine without --yes it asks, and throws `Refused`
  /// unless a person at a terminal agrees. Under --json only that person sees the plan.
  [[nodiscard]] bool confirm(std::string_view plan);

  /// Standard output, coloured on a terminal. It is flushed for the subcommand.
  report::Output& out() { return *out_; }
  /// A line on standard error, after all that was written so far.
  void note(std::string_view message);
  /// The document of --json: `schema`, `simulated` where it is, then these members.
  void print_json(const report::Json& members);
  void stream_json(const std::function<void(report::JsonWriter&)>& members);

  /// Opened on first use.
  report::Names& names();

 private:
  void open(bool writable);

  const Options* options_;
  report::Output* out_;
  Source source_;
  bool writable_ = false;
  std::optional<report::Names> names_;
};

}  // namespace pciekit::tool
