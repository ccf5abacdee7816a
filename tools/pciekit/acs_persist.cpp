#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pciekit/ops/acs.hpp>
#include <pciekit/ops/boot_files.hpp>
#include <pciekit/report/isolation.hpp>
#include <pciekit/report/links.hpp>

#include "context.hpp"
#include "route_arguments.hpp"

namespace pciekit::tool {
namespace {

constexpr std::string_view boot_loader_steps =
    R"(To make it last, add it to the kernel command line and reboot:
  Debian, Ubuntu  pciekit acs persist --install && update-grub
  RHEL, Fedora    grubby --update-kernel=ALL --args="'PARAMETER'"
  other GRUB      add 'PARAMETER', with the quotes, to GRUB_CMDLINE_LINUX; run grub2-mkconfig
  systemd-boot    add it to the entry's options line, or to /etc/kernel/cmdline
  PXE, U-Boot     add it to the append line
)";

constexpr std::string_view bios_steps =
    "Or, in the BIOS, turn off \"ACS Enable\" and the IOMMU (VT-d, AMD-Vi): Linux then leaves ACS "
    "alone.\n";

/// What would make a plan last on one machine.
struct Persistence {
  RouteScope scope;
  AcsPlan plan;
  std::string release;
  std::optional<BootParameter> parameter = std::nullopt;
  std::string obstacle = {};  ///< Why there can be none.

  [[nodiscard]] bool needed() const { return !parameter || !parameter->entries.empty(); }
  [[nodiscard]] Fabric after_reboot() const {
    return rebooted(scope.fabric, parameter ? parameter->targets : AcsTargets{});
  }
};

class AcsPersistCommand final : public Subcommand {
  void declare(Parameters& parameters) override {
    arguments_.declare(parameters);
    parameters.option("--kernel", "RELEASE", release_,
                      "The kernel that will boot; by default the running one");
    parameters.flag("--install", install_, "Write a GRUB drop-in, or else systemd units");
    parameters.option("--with", "METHOD", method_, "What --install writes")
        .one_of({"grub", "systemd"});
    parameters.flag("--uninstall", uninstall_, "Remove all that --install wrote");
    parameters.option("--root", "DIR", root_, "The folder that stands for / in those two")
        .completes_folders();
  }

  Exit run(Context& context) override {
    if (install_ && uninstall_) throw UsageError("give either --install or --uninstall");
    if (method_ && !install_) throw UsageError("--with goes with --install");
    if (root_ && !install_ && !uninstall_)
      throw UsageError("--root goes with --install or --uninstall");
    if (install_ || uninstall_) require_fitting_root(context);
    if (uninstall_) return remove_files(context);

    const Persistence persistence = work_out(context);
    report::Output text(nullptr, context.out().colour());
    write_text(text, persistence);
    const bool complete = persistence.plan.unreadable.empty();
    std::vector<BootFile> files;
    bool done = false;
    if (install_ && complete && persistence.needed()) {
      files = files_for(context, persistence);
      done = put_files(context, files, text);
    } else if (!context.json()) {
      context.out().write(text.text());
      write_advice(context.out(), persistence);
    }
    if (context.json()) {
      context.stream_json([&](report::JsonWriter& json) {
        write_json(json, persistence);
        if (install_) write_files(json, files, done);
      });
    }
    if (!complete) return Exit::cannot_tell;
    return persistence.parameter || !files.empty() ? Exit::fine : Exit::fault;
  }

  /// Settings that were worked out for another machine must never reach this one's boot files.
  void require_fitting_root(Context& context) const {
    const bool own_root = !root_ || std::filesystem::weakly_canonical(*root_) == "/";
    if (own_root && (!context.live() || context.options().sysfs) && !context.options().dry_run) {
      throw Refused(
          "the source is not this machine, so its boot files stay as they are. Name another "
          "system's with --root DIR");
    }
    if (root_ && !std::filesystem::is_directory(*root_))
      throw InputError(cited(*root_) + " is not a folder");
  }

  [[nodiscard]] std::string root() const { return root_.value_or(""); }

  Persistence work_out(Context& context) const {
    Machine& machine = context.machine();
    RouteScope scope = arguments_.resolve_all(context);
    AcsPlan plan = plan_acs(scope.fabric, scope.selection, scope.detection.profile);
    const auto release = release_ ? release_ : machine.attribute(machine_attribute::kernel_release);
    // With no release to go by, the older option serves: it works on all but the broken ones.
    const KernelRelease kernel =
        release ? KernelRelease::of(*release) : detail::first_with_disable_acs_redir;
    Persistence persistence{std::move(scope), std::move(plan), release.value_or("")};
    try {
      const auto line = machine.attribute(machine_attribute::kernel_command_line);
      persistence.parameter = boot_parameter(persistence.scope.fabric, persistence.plan.targets,
                                             kernel, line.value_or(""));
    } catch (const Refused& refusal) {
      if (!release)
        throw InputError(
            "the source does not say which kernel it runs, and the parameter depends on that. Add "
            "--kernel RELEASE");
      persistence.obstacle = refusal.what();
    }
    return persistence;
  }

  static void write_text(report::Output& out, const Persistence& persistence) {
    const Fabric& fabric = persistence.scope.fabric;
    report::write_profile(out, persistence.scope.detection);
    report::write_unreadable(out, "left out: routes through", persistence.plan.unreadable);
    if (!persistence.parameter) {
      return out.print(report::Style::bad, "No kernel parameter will do: {}.\n",
                       persistence.obstacle);
    }
    const BootParameter& parameter = *persistence.parameter;
    if (parameter.entries.empty()) {
      if (persistence.plan.unreadable.empty())
        out.write("No port on these routes needs a kernel parameter.\n");
      return;
    }
    out.print("The kernel parameter for {}{}:\n\n{}\n\n",
              report::count_of(parameter.entries.size(), "port"),
              persistence.release.empty() ? "" : " on Linux " + printable(persistence.release),
              printable(parameter.text()));
    if (persistence.release.empty()) {
      out.write(report::Style::warning, "The source does not say which kernel it runs: ");
      out.write("add --kernel RELEASE for 6.11 or later, some of which misread this.\n");
    }
    if (!parameter.kept.empty()) {
      out.print("It repeats {} of the present {}=, which it replaces.\n", parameter.kept.size(),
                to_string(parameter.option));
    }
    report::write_merged_groups(out, fabric, merged_groups(fabric, persistence.after_reboot()));
    for (const Danger& danger : persistence.plan.cost.dangers) {
      if (danger.kind == Danger::Kind::vfio)
        continue;  // Groups formed at boot tell vfio the truth.
      out.print("{}{}\n", out.styled(report::Style::warning, "warning: "), to_string(danger));
    }
  }

  void write_advice(report::Output& out, const Persistence& persistence) const {
    if (!persistence.plan.unreadable.empty()) {
      if (install_) out.write("Nothing was installed, because the plan is incomplete.\n");
    } else if (!persistence.parameter) {
      out.write(
          "'pciekit acs persist --install' writes systemd units instead, which apply the plan at "
          "boot and after each resume.\n"
          "If this kernel has later code than its release says, name that release with "
          "--kernel.\n");
    } else if (persistence.needed()) {
      out.write(boot_loader_steps);
      // Turning ACS off in the BIOS would break the platforms that need it on.
      if (persistence.plan.profile == Profile::bare_metal) out.write(bios_steps);
    }
  }

  static void write_json(report::JsonWriter& json, const Persistence& persistence) {
    const Fabric& fabric = persistence.scope.fabric;
    const bool exists = persistence.parameter && persistence.needed();
    report::write_profile(json, persistence.scope.detection);
    json.member("kernel_release",
                persistence.release.empty() ? std::nullopt : std::optional(persistence.release));
    json.member("kernel_parameter",
                exists ? std::optional(persistence.parameter->text()) : std::nullopt);
    if (!persistence.parameter) json.member("obstacle", persistence.obstacle);
    json.array("ports", [&] {
      for (const auto& [port, pattern] : persistence.plan.targets) json.value(port);
    });
    report::write_objects(json, "unreadable", persistence.plan.unreadable);
    if (exists)
      report::write_iommu_groups(json, "merged_iommu_groups",
                                 merged_groups(fabric, persistence.after_reboot()));
  }

  std::vector<BootFile> files_for(Context& context, const Persistence& persistence) const {
    const bool drop_ins = takes_grub_drop_ins(root());
    if (method_ == "systemd" || (!method_ && !(drop_ins && persistence.parameter))) {
      return systemd_units(apply_command(context, persistence));
    }
    if (!persistence.parameter)
      throw Refused("no kernel parameter will do: " + persistence.obstacle);
    if (!drop_ins) {
      throw Refused(
          "this system's boot loader reads no /etc/default/grub.d. 'pciekit acs persist' gives the "
          "steps for others");
    }
    if (persistence.release.empty())
      throw Refused("the source does not say which kernel it runs. Add --kernel RELEASE");
    return {grub_drop_in(*persistence.parameter)};
  }

  std::vector<std::string> apply_command(Context& context, const Persistence& persistence) const {
    if (context.machine().attribute(machine_attribute::lockdown).value_or("none") != "none") {
      throw Refused(
          "the kernel is locked down (Secure Boot), so a unit could not write ACS controls. Only a "
          "kernel parameter can: see 'pciekit acs persist'");
    }
    std::vector<std::string> command{std::filesystem::read_symlink("/proc/self/exe"), "acs",
                                     "apply", "--yes"};
    if (!persistence.plan.cost.dangers.empty()) {
      if (!context.options().force) require_safe(persistence.plan);
      command.emplace_back("--force");
    }
    // At boot no driver has yet given the signs that a profile is detected by.
    command.insert(command.end(), {"--profile", std::string(to_string(persistence.plan.profile))});
    for (const std::string& word : arguments_.ends()) command.push_back(word);
    return command;
  }

  bool put_files(Context& context, const std::vector<BootFile>& files, report::Output& plan) const {
    const std::vector<BootFile> old = installed_boot_files(root());
    for (const BootFile& file : files) {
      const bool replaces = std::ranges::count(old, file.path, &BootFile::path) != 0;
      plan.print("{} {}\n",
                 file.is_link ? "Link"
                 : replaces   ? "Replace"
                              : "Write",
                 printable(root() + file.path));
      if (file.is_link || !context.options().dry_run) continue;
      for (std::string_view rest = file.content; !rest.empty();)
        plan.print("  | {}\n", take_until(rest, '\n'));
    }
    if (!context.confirm(plan.text())) return false;
    install(root(), files);
    if (!context.json()) {
      context.out().print("Installed. {}; 'pciekit acs verify' then checks it.\n",
                          files.size() == 1
                              ? "Run update-grub and reboot"
                              : "Run 'systemctl daemon-reload' and 'systemctl start pciekit-acs'");
    }
    return true;
  }

  Exit remove_files(Context& context) const {
    const std::vector<BootFile> files = installed_boot_files(root());
    std::string plan;
    for (const BootFile& file : files) plan += "Remove " + printable(root() + file.path) + '\n';
    const bool done = !files.empty() && context.confirm(plan);
    if (done) uninstall(root(), files);
    if (context.json()) {
      context.stream_json([&](report::JsonWriter& json) { write_files(json, files, done); });
    } else if (files.empty()) {
      context.out().write("Nothing of pciekit's is installed.\n");
    } else if (done) {
      context.out().print("Removed. {}The ports stay as they are until a reboot.\n",
                          files.back().path.ends_with(".cfg") ? "Run update-grub. " : "");
    }
    return Exit::fine;
  }

  void write_files(report::JsonWriter& json, const std::vector<BootFile>& files, bool done) const {
    json.array("files", [&] {
      for (const BootFile& file : files) json.value(root() + file.path);
    });
    json.member("done", done);
  }

  RouteArguments arguments_;
  std::optional<std::string> release_;
  std::optional<std::string> method_;
  std::optional<std::string> root_;
  bool install_ = false;
  bool uninstall_ = false;
};

const Registration<AcsPersistCommand> acs_persist_command{
    "acs persist", "Print or install the boot settings that make the plan last",
    "The kernel parameter suits the running kernel, names ports by bridge path, and works under "
    "lockdown. --install adds files of pciekit's own and edits none of yours. The exit status is 2 "
    "if no parameter will do, and 3 if a route cannot be read."};

}  // namespace
}  // namespace pciekit::tool
