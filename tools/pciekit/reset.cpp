#include <chrono>
#include <csignal>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include <pciekit/ops/reset.hpp>

#include "context.hpp"

namespace pciekit::tool {
namespace {

/// Ctrl-C waits until the functions have their BARs and drivers back.
class DeferredSignals {
 public:
  DeferredSignals() {
    sigset_t deferred;
    sigemptyset(&deferred);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGTSTP}) sigaddset(&deferred, number);
    pthread_sigmask(SIG_BLOCK, &deferred, &former_);
  }
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals() { pthread_sigmask(SIG_SETMASK, &former_, nullptr); }

 private:
  sigset_t former_{};
};

class ResetCommand final : public Subcommand {
  struct Row {
    Address address;
    std::optional<ResetPlan> plan = std::nullopt;
    std::optional<ResetReport> report = std::nullopt;
    std::optional<std::string> error = std::nullopt;
    std::string before{};  ///< Of a simulated function.
  };

  void declare(Parameters& parameters) override {
    parameters.positional("FN", words_, "The functions to reset").required().completes_functions();
    parameters.option("--method", "NAME", method_, "Who triggers the FLR; raw is pciekit itself")
        .one_of({"kernel", "module", "raw"});
    parameters.flag("--unbind", options_.unbind, "Unbind a driver first, and bind it again after");
  }

  Exit run(Context& context) override {
    Machine& machine = context.writable_machine();
    options_.force = context.options().force;
    if (context.live()) options_.state_folder = context.options().state_folder();
    for (const auto method : {ResetMethod::kernel, ResetMethod::module, ResetMethod::raw}) {
      if (method_ == to_string(method)) options_.method = method;
    }

    std::string text;
    std::vector<Address> accepted;
    for (const Function function : context.select(words_)) {
      Row& row = rows_.emplace_back(Row{function.address()});
      try {
        row.plan = plan_reset(machine, row.address, options_);
        text += describe(*row.plan);
        if (context.simulated()) row.before = state_of(function);
        accepted.push_back(row.address);
      } catch (const Error& error) {
        row.plan.reset();
        fail(context, row, error, Exit::cannot_tell);
      }
    }
    if (!accepted.empty() && context.confirm(text)) carry_out(context, accepted);
    if (context.json()) print_json(context);
    return status_;
  }

  void carry_out(Context& context, const std::vector<Address>& addresses) {
    const DeferredSignals deferred;
    for (ResetResult& result :
         reset_functions(context.machine(), addresses, context.clock(), catalog(), options_)) {
      Row& row = *std::ranges::find(rows_, result.address, &Row::address);
      try {
        if (result.error) std::rethrow_exception(result.error);
      } catch (const std::exception& error) {
        fail(context, row, error, Exit::fault);
        continue;
      }
      row.report = std::move(result.report);
      if (!context.json()) print(context, row);
      if (row.report->drained == false) {
        context.note(to_string(row.address) + ": transactions were still pending at the reset");
        status_ = worse(status_, Exit::warning);
      }
    }
    if (!context.json()) context.out().flush();
  }

  void fail(Context& context, Row& row, const std::exception& error, Exit if_unreadable) {
    row.error = error.what();
    context.note(error.what());
    const bool unreadable = dynamic_cast<const Unreadable*>(&error) != nullptr;
    const bool malformed = dynamic_cast<const InputError*>(&error) != nullptr;
    status_ = worse(status_, malformed    ? Exit::cannot_tell
                             : unreadable ? if_unreadable
                                          : Exit::fault);
  }

  [[nodiscard]] std::string describe(const ResetPlan& plan) const {
    std::string text =
        fmt::format("{}: Function Level Reset, method {}\n", plan.address, to_string(plan.method));
    if (!reset_journal(plan.address, options_).read().changes.empty()) {
      text += "  first: put back what an interrupted reset left\n";
    }
    for (const Change& change : plan.preparation) {
      const auto& what = std::get<AttributeChange>(change.what);
      text += what.name == attribute::driver
                  ? fmt::format("  meanwhile: the driver {} is unbound\n", cited(what.before))
                  : fmt::format("  meanwhile: {} is {}, not {}\n", what.name, cited(what.after),
                                cited(what.before));
    }
    if (plan.virtual_functions != 0) {
      text += fmt::format("  its VFs ({}) lose all their state\n", plan.virtual_functions);
    }
    return text;
  }

  static std::string state_of(Function function) {
    std::string text = fmt::format("Command {:04x}", function.header().read<Command>().raw);
    for (const Bar& bar : bars_of(function)) {
      text += fmt::format(", BAR {} at {:x}", bar.index, bar.address);
    }
    return text;
  }

  static auto milliseconds(const ResetReport& done) {
    return done.elapsed / std::chrono::milliseconds(1);
  }

  static void print(Context& context, const Row& row) {
    report::Output& out = context.out();
    for (const Change& change : row.report->recovered)
      out.print("Put back {}\n", to_string(change));
    out.print(report::Style::good, "{}: reset in {} ms; its settings read back as before{}\n",
              row.address, milliseconds(*row.report),
              row.report->plan.driver.empty() ? "" : ", and its driver is bound again");
    if (!context.simulated()) return;
    out.print("  before: {}\n  after:  {}\n", row.before,
              state_of(context.machine().at(row.address)));
  }

  void print_json(Context& context) const {
    report::Json functions = report::Json::array();
    for (const Row& row : rows_) {
      report::Json& json = functions.emplace_back();
      json["address"] = row.address;
      json["result"] = row.report  ? "reset"
                       : !row.plan ? "refused"
                       : row.error ? "failed"
                                   : "planned";
      if (row.error) json["error"] = *row.error;
      if (!row.plan) continue;
      const ResetPlan& plan = row.report ? row.report->plan : *row.plan;
      json["method"] = to_string(plan.method);
      json["driver"] = plan.driver.empty() ? report::Json() : report::Json(plan.driver);
      json["virtual_functions"] = plan.virtual_functions;
      if (!row.report) continue;
      json["milliseconds"] = milliseconds(*row.report);
      json["drained"] = row.report->drained ? report::Json(*row.report->drained) : report::Json();
      json["recovered"] = row.report->recovered.size();
    }
    context.print_json({{"functions", functions}});
  }

  std::vector<std::string> words_;
  std::optional<std::string> method_;
  ResetOptions options_;
  std::vector<Row> rows_;
  Exit status_ = Exit::fine;
};

const Registration<ResetCommand> reset_command{
    "reset", "Reset functions, and keep their settings",
    "A Function Level Reset that never grows into a bus reset. The functions are reset side by "
    "side, "
    "each with its own result. It refuses a bridge, an FLR known to be broken and a function that "
    "is "
    "gone; a bound driver without --unbind; and a PF with VFs without --force."};

}  // namespace
}  // namespace pciekit::tool
