#include <cstddef>
#include <vector>

#include <pciekit/report/function.hpp>

#include "context.hpp"
#include "function_arguments.hpp"

namespace pciekit::tool {
namespace {

class ShowCommand final : public Subcommand {
  void declare(Parameters& parameters) override {
    selection_.declare(parameters);
    parameters.flag("-n,--numeric", numeric_, "Look up no names");
    parameters.flag("-b,--brief", brief_, "Leave out the flags that are clear");
  }

  Exit run(Context& context) override {
    const std::vector<Function> functions = selection_.functions(context);
    const auto parents = report::parents_among(functions, context.machine().functions());
    report::Names* names = numeric_ ? nullptr : &context.names();
    std::size_t incomplete = 0;
    const auto for_each_inspection = [&](const auto& write) {
      for (std::size_t i = 0; i < functions.size(); ++i) {
        const report::Inspection found = report::inspect(functions[i], catalog());
        if (!found.problems.empty()) ++incomplete;
        write(found, parents[i]);
      }
    };

    if (context.json()) {
      context.stream_json([&](report::JsonWriter& json) {
        json.array("functions", [&] {
          for_each_inspection(
              [&](const auto& found, auto parent) { write_function(json, found, parent, names); });
        });
      });
    } else {
      for_each_inspection([&](const auto& found, auto parent) {
        write_function(context.out(), found, parent, names, !brief_);
        context.out().write("\n");
      });
    }
    if (incomplete == 0) return Exit::fine;
    context.note(fmt::format("{} of {} functions could not be read in full; the output says why",
                             incomplete, functions.size()));
    return Exit::cannot_tell;
  }

  FunctionArguments selection_;
  bool numeric_ = false;
  bool brief_ = false;
};

const Registration<ShowCommand> show_command{
    "show", "Decode every register",
    "The names that it prints are those that get and set take. It never writes, and reads no "
    "register twice. If bytes are missing, a capability list is broken or a function does not "
    "respond, it shows the rest, says so, and exits 3."};

}  // namespace
}  // namespace pciekit::tool
