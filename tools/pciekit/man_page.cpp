// The hidden `man-page`, which the build installs as pciekit.1.
#include <string>
#include <string_view>
#include <vector>

#include "command_line.hpp"
#include "context.hpp"
#include "help.hpp"

namespace pciekit::tool {
namespace {

/// A line of text that roff prints as it stands.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) {
    if (letter == '-' || letter == '\\') escaped += '\\';
    escaped += letter == '\\' ? 'e' : letter;
  }
  return escaped;
}

void write_roff_parameters(report::Output& out, const std::vector<Parameter>& parameters) {
  for (const Parameter& parameter : parameters) {
    out.print(".TP\n.B {}\n{}.\n", roff(spelling(parameter)), roff(explanation(parameter)));
  }
}

class ManPageCommand final : public Subcommand {
  Exit run(Context& context) override {
    report::Output& out = context.out();
    out.print(".TH PCIEKIT 1 \"\" \"pciekit {}\"\n.SH NAME\npciekit \\- {}\n", PCIEKIT_VERSION,
              program_summary);
    out.write(
        ".SH SYNOPSIS\n.B pciekit\n[\\fIOPTION\\fR...] \\fISUBCOMMAND\\fR [\\fIARGUMENT\\fR...]\n");
    out.print(".SH DESCRIPTION\n{}\n.PP\n{}\n",
              roff("pciekit works on the live machine, a dump or a simulated machine. Whatever "
                   "writes to a live machine shows its plan and asks first."),
              roff(function_help));
    out.write(".SH OPTIONS\nThese go before or after the subcommand.\n");
    write_roff_parameters(out, global_parameters());
    out.write(".SH SUBCOMMANDS\n");
    for (const Verb& verb : verbs_under("")) {
      out.print(".SS {}\n{}.\n", roff(synopsis(verb)), roff(verb.summary));
      if (!verb.details.empty()) out.print("{}\n", roff(verb.details));
      write_roff_parameters(out, parameters_of(verb));
    }
    out.print(".SH EXIT STATUS\n{}\n", roff(exit_help));
    out.write(".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nIf not empty, turns colour off.\n");
    out.write(".SH SEE ALSO\n.BR lspci (8),\n.BR setpci (8)\n");
    return Exit::fine;
  }
};

const Registration<ManPageCommand> man_page_command{"man-page", ""};

}  // namespace
}  // namespace pciekit::tool
