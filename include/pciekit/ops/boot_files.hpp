// The files that make ACS settings last: a GRUB drop-in, or systemd units. Each is pciekit's own,
// so no file of the user's is ever edited, and removing them is a complete undo.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <pciekit/ops/boot_parameter.hpp>
#include <pciekit/posix/file.hpp>

namespace pciekit {

struct BootFile {
  std::string path;     ///< From the root, starting with a slash.
  std::string content;  ///< For a link, its target.
  bool is_link = false;
};

namespace detail::boot {

inline constexpr std::string_view mark =
    "# Written by 'pciekit acs persist --install'. '--uninstall' removes it.\n";
inline constexpr std::string_view grub_folder = "/etc/default/grub.d";
inline constexpr std::string_view unit_folder = "/etc/systemd/system/";

inline BootFile unit_link(std::string_view target, std::string_view unit) {
  const std::string folder(unit_folder);
  return {folder + std::string(target) + ".wants/" + std::string(unit), "../" + std::string(unit),
          true};
}

/// Refuses all that a unit would expand or unescape, rather than escape it.
inline std::string unit_word(const std::string& word) {
  const auto plain = [](char letter) {
    return letter >= ' ' && letter <= '~' &&
           std::string_view("\"'\\$%;`").find(letter) == std::string_view::npos;
  };
  if (word.empty() || !std::ranges::all_of(word, plain)) {
    throw Refused(cited(word) + " cannot stand in a systemd unit");
  }
  return word.find(' ') == std::string::npos ? word : '"' + word + '"';
}

/// What lies at the file's place now. Throws `Refused` if pciekit did not put it there.
inline std::optional<BootFile> found(const std::string& root, BootFile file) {
  namespace fs = std::filesystem;
  const std::string path = root + file.path;
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  if (status.type() == fs::file_type::not_found) return std::nullopt;
  if (error) throw Error(posix::failure(path, "examine it", error.value()));
  if (file.is_link && fs::is_symlink(status)) {
    // `systemctl enable` spells the same target from the root.
    const fs::path target = fs::read_symlink(path);
    if (target.filename() == fs::path(file.content).filename()) return file;
  } else if (!file.is_link && fs::is_regular_file(status)) {
    file.content = posix::read_file(path).value_or("");
    if (file.content.starts_with(mark)) return file;
  }
  throw Refused(printable(path) + " was not written by pciekit, which leaves it alone");
}

inline void put(const std::string& root, const BootFile& file) {
  const std::filesystem::path path = root + file.path;
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  if (!error && !file.is_link) return posix::replace_file(path, file.content);
  if (!error && !std::filesystem::is_symlink(path)) {
    std::filesystem::create_symlink(file.content, path, error);
  }
  if (error) throw Error(posix::failure(path.string(), "write it", error.value()));
}

}  // namespace detail::boot

/// Whether GRUB reads drop-ins under `root`, as it does on Debian and Ubuntu alone.
inline bool takes_grub_drop_ins(const std::string& root) {
  std::error_code ignored;
  return std::filesystem::is_directory(root + std::string(detail::boot::grub_folder), ignored) ||
         std::filesystem::exists(root + "/usr/sbin/update-grub", ignored);
}

/// `update-grub` runs it as shell, after the user's own settings. So it picks up their entries
/// afresh each time, and has no use for `parameter.kept`.
inline BootFile grub_drop_in(const BootParameter& parameter) {
  const std::string option(to_string(parameter.option));
  const BootParameter ours{parameter.option, parameter.entries, {}, {}};
  return {std::string(detail::boot::grub_folder) + "/zz-pciekit-acs.cfg",
          std::string(detail::boot::mark) + "pciekit_parameter='" + ours.text() + R"sh('

# Linux heeds only the last use of this option, so entries that are already set come along.
pciekit_own=$(printf '%s\n' "${GRUB_CMDLINE_LINUX-} ${GRUB_CMDLINE_LINUX_DEFAULT-}" |
  tr -d "\\\\\"'" | sed -n 's/.*[=,])sh" +
              option + R"sh(=\([^ ,]*\).*/;\1/p')
case ${GRUB_CMDLINE_LINUX_DEFAULT-} in
  *)sh" + option +
              R"sh(=*)
    GRUB_CMDLINE_LINUX_DEFAULT="$GRUB_CMDLINE_LINUX_DEFAULT '$pciekit_parameter$pciekit_own'" ;;
  *) GRUB_CMDLINE_LINUX="${GRUB_CMDLINE_LINUX-} '$pciekit_parameter$pciekit_own'" ;;
esac
unset pciekit_parameter pciekit_own
)sh"};
}

/// Units that run `command` at boot and after each resume, then the links that enable them.
inline std::vector<BootFile> systemd_units(std::span<const std::string> command) {
  using namespace detail::boot;
  std::string line;
  for (const std::string& word : command) line += (line.empty() ? "" : " ") + unit_word(word);
  std::vector<BootFile> units;
  std::vector<BootFile> links;
  const auto add = [&](std::string_view name, std::string_view when, const std::string& order,
                       std::string_view targets) {
    units.push_back({std::string(unit_folder) + std::string(name),
                     std::string(mark) + "[Unit]\nDescription=Set ACS on PCIe peer routes " +
                         std::string(when) + '\n' + order +
                         "\n\n[Service]\nType=oneshot\nExecStart=" + line +
                         "\n\n[Install]\nWantedBy=" + std::string(targets) + '\n'});
    while (!targets.empty()) links.push_back(unit_link(take_until(targets, ' '), name));
  };
  const std::string sleeps =
      "suspend.target hibernate.target hybrid-sleep.target suspend-then-hibernate.target";
  add("pciekit-acs.service", "at boot",
      "Before=slurmd.service kubelet.service docker.service containerd.service libvirtd.service",
      "multi-user.target");
  add("pciekit-acs-resume.service", "after a resume", "After=" + sleeps, sleeps);
  units.insert(units.end(), links.begin(), links.end());
  return units;
}

/// Those of pciekit's files that exist under `root`, which is "" for the running system.
inline std::vector<BootFile> installed_boot_files(const std::string& root) {
  std::vector<BootFile> places = systemd_units({});
  places.push_back(grub_drop_in({}));
  std::vector<BootFile> installed;
  for (const BootFile& place : places) {
    if (auto file = detail::boot::found(root, place)) installed.push_back(std::move(*file));
  }
  return installed;
}

/// All of the files, each in one step, or none: after a failure the earlier ones are as they were.
inline void install(const std::string& root, std::span<const BootFile> files) {
  std::vector<std::optional<BootFile>> before;
  before.reserve(files.size());
  for (const BootFile& file : files) before.push_back(detail::boot::found(root, file));
  std::size_t done = 0;
  try {
    for (; done < files.size(); ++done) detail::boot::put(root, files[done]);
  } catch (const Error&) {
    while (done-- > 0) {
      if (const auto& old = before[done]) {
        detail::boot::put(root, *old);
      } else {
        posix::remove_file(root + files[done].path);
      }
    }
    throw;
  }
}

/// Removes what `installed_boot_files` gave: links first, so that none is ever left dangling.
inline void uninstall(const std::string& root, std::span<const BootFile> files) {
  for (auto file = files.rbegin(); file != files.rend(); ++file)
    posix::remove_file(root + file->path);
}

}  // namespace pciekit
