// `get` and `set`, which share their arguments.
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <pciekit/ops/register_write.hpp>
#include <pciekit/pci/evaluate.hpp>

#include "context.hpp"
#include "function_arguments.hpp"

namespace pciekit::tool {
namespace {

bool is_expression(const std::string& word) try {
  parse_expression(word, catalog());
  return true;
} catch (const InputError&) {
  return false;
}

std::vector<Expression> parse_expressions(FunctionArguments& selection,
                                          std::vector<std::string> texts, bool assigning) {
  // After -s or -d, FN may be left out, as setpci's users will.
  if (!selection.filtered() || !is_expression(texts.front())) selection.take_first(texts);
  if (texts.empty()) throw UsageError("give FN, or -s or -d, and then at least one expression");
  std::vector<Expression> expressions;
  for (const std::string& text : texts) {
    if (expressions.emplace_back(parse_expression(text, catalog())).values.empty() == assigning) {
      throw UsageError(cited(text) + (assigning ? " assigns nothing: add =VALUE, or use get"
                                                : " assigns a value: use set"));
    }
  }
  return expressions;
}

class GetCommand final : public Subcommand {
  void declare(Parameters& parameters) override {
    selection_.declare_filters(parameters);
    parameters.positional("[FN] EXPR", texts_, "The functions, then registers or fields")
        .required()
        .completes_functions();
  }

  Exit run(Context& context) override {
    const std::vector<Expression> expressions = parse_expressions(selection_, texts_, false);
    report::Json values = report::Json::array();
    for (const Function& function : selection_.functions(context)) {
      CachedConfig layout(function.config());
      for (const Expression& expression : expressions) {
        const Target target = resolve(function.through(layout), expression, catalog());
        const std::uint32_t value = read(function, target);
        if (context.json()) {
          values.push_back(describe(function, expression, target, value));
        } else {
          context.out().write(hex(value, 2 * bytes_in(target.width)) + '\n');
        }
      }
    }
    if (context.json()) context.print_json({{"values", values}});
    return Exit::fine;
  }

  static report::Json describe(Function function, const Expression& expression,
                               const Target& target, std::uint32_t value) {
    report::Json json{{"address", function.address()},
                      {"expression", expression.name},
                      {"offset", target.offset},
                      {"width", bytes_in(target.width)},
                      {"value", value}};
    const std::string label = target.field != nullptr ? label_of(*target.field, value) : "";
    if (!label.empty()) json["label"] = label;
    return json;
  }

  FunctionArguments selection_;
  std::vector<std::string> texts_;
};

class SetCommand final : public Subcommand {
  void declare(Parameters& parameters) override {
    selection_.declare_filters(parameters);
    parameters
        .positional("[FN] EXPR=VALUE", texts_,
                    "The functions, then registers or fields with their values")
        .required()
        .completes_functions();
  }

  Exit run(Context& context) override {
    const std::vector<Expression> expressions = parse_expressions(selection_, texts_, true);
    context.writable_machine();
    std::vector<RegisterWrite> plan;
    std::string plan_text;
    for (const Function& function : selection_.functions(context)) {
      for (const RegisterWrite& write : plan_writes(function, expressions, catalog())) {
        plan.push_back(write);
        plan_text += "Will write " + to_string(write, expected(write)) + '\n';
      }
    }

    const bool applied = context.confirm(plan_text);
    report::Json writes = report::Json::array();
    std::string done;
    for (const RegisterWrite& write : plan) {
      const auto after = applied ? carry_out_after(write, done) : expected(write);
      if (applied) done += "Wrote " + to_string(write, after) + '\n';
      if (context.json()) writes.push_back(describe(write, after));
    }
    if (context.json()) {
      context.print_json({{"applied", applied}, {"writes", writes}});
    } else {
      context.out().write(done);
    }
    return Exit::fine;
  }

  static std::optional<std::uint32_t> expected(const RegisterWrite& write) {
    return write.resets() ? std::nullopt : std::optional(write.applied_to(write.before));
  }

  /// A failure is one of the operation, whatever its cause, and says what was `done` before it.
  static std::optional<std::uint32_t> carry_out_after(const RegisterWrite& write,
                                                      const std::string& done) {
    try {
      return carry_out(write);
    } catch (const AccessError& error) {
      if (done.empty() && dynamic_cast<const WriteFailed*>(&error) != nullptr) throw;
      throw Error(
          error.what() +
          (done.empty() ? "" : "\nThe writes before it stand:\n" + std::string(trimmed(done))));
    }
  }

  static report::Json describe(const RegisterWrite& write, std::optional<std::uint32_t> after) {
    return {{"address", write.function.address()},
            {"expression", write.name},
            {"offset", write.offset},
            {"width", bytes_in(write.width)},
            {"before", write.before},
            {"after", report::or_null(after)}};
  }

  FunctionArguments selection_;
  std::vector<std::string> texts_;
};

const Registration<GetCommand> get_command{
    "get", "Read registers or fields",
    "EXPR is as setpci takes it, such as COMMAND, 4.w or ECAP_ACS+6.w, or a name as show prints "
    "it, such as acs.control or acs.control.request_redirect. Each value is a line of bare "
    "hexadecimal at its register's width."};

const Registration<SetCommand> set_command{
    "set", "Write registers or fields, and read them back",
    "EXPR is as for get. VALUE is hexadecimal, with setpci's masks and lists, such as 0:c; a field "
    "also takes the name of a value, such as on or '256 bytes'. Status bits are cleared only where "
    "the value names them. The writes are made in order, stop at the first failure, and are not "
    "journalled."};

}  // namespace
}  // namespace pciekit::tool
