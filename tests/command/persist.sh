#!/usr/bin/env bash
# acs persist and acs verify. Boot files go under a temporary root.
source tests/support/command.sh

hgx() { pciekit --sim hgx-h100 "$@"; }
ports='0000:15:01.0/00.0/01.0;0000:15:01.0/00.0/02.0'

# The parameter.
check_status 0 hgx acs persist gpu0 nic0 --json
check_json .kernel_parameter "pci=disable_acs_redir=$ports"
check_status 0 hgx acs persist gpu0 nic0 --kernel 6.12.23 --json
check_json .kernel_parameter "pci=config_acs=x0100x1@${ports/;/;x0100x1@}"
check_status 2 hgx acs persist --kernel 6.11.0-19-generic
check_output "broken"
check_output "systemd units"
check_status 3 hgx acs persist --kernel newest
check_status 0 pciekit --sim gb200 acs persist
check_output "xx110x1@0008:00:00.0/00.0/00.0"
check_no_output BIOS
check_status 0 pciekit --sim workstation acs persist --json
check_json .kernel_parameter null

# Another machine's settings never reach this one's boot files.
check_status 2 hgx acs persist --install --yes
check_error "--root"

root=$scratch/root
mkdir -p "$root/etc/default/grub.d"
install_here() { hgx acs persist gpu0 nic0 --install --root "$root" "$@"; }
files() { (cd "$root" && find . ! -type d | sort | xargs); }
drop_in=$root/etc/default/grub.d/zz-pciekit-acs.cfg

# GRUB. update-grub sources the drop-in, after the user's own settings.
check_status 0 install_here --dry-run
check_equal "a dry run" "$(files)" ""
check_status 0 install_here
# shellcheck disable=SC2016  # for the inner shell
grub_line() { env "$@" sh -euc '. "$0"; echo ${GRUB_CMDLINE_LINUX-} ${GRUB_CMDLINE_LINUX_DEFAULT-}' "$drop_in"; }
check_equal "added" "$(grub_line GRUB_CMDLINE_LINUX=quiet)" "quiet 'pci=disable_acs_redir=$ports'"
check_equal "the user's entries come along, and ours come last" \
  "$(grub_line GRUB_CMDLINE_LINUX_DEFAULT='pci=disable_acs_redir=00:03.0 splash')" \
  "pci=disable_acs_redir=00:03.0 splash 'pci=disable_acs_redir=$ports;00:03.0'"
check_status 0 hgx acs persist --uninstall --root "$root"
check_equal "uninstalled" "$(files)" ""

echo "# mine" >"$drop_in"
check_status 2 install_here
check_error "was not written by pciekit"
check_equal "the user's file" "$(<"$drop_in")" "# mine"
rm "$drop_in"

# systemd.
check_status 0 install_here --with systemd
units=("$root"/etc/systemd/system/*.service)
check_equal "units" "${#units[@]}" 2
check_status 0 systemd-analyze verify --man=no "${units[@]}"
check_equal "complaints about the units" "$(grep pciekit <<<"$errors" || true)" ""
for target in multi-user suspend hibernate; do
  check "a unit runs for $target" test -f "$root/etc/systemd/system/$target.target.wants/"pciekit-acs*
done

sysfs_of "$scratch/sys" --sim hgx-h100
live() { pciekit --sysfs "$scratch/sys" "$@"; }
check_status 2 live acs verify gpu0 nic0 --json
check_json '.drift | map(.source) | unique' '["profile"]'
read -ra unit_command < <(sed -n 's/^ExecStart=//p' "${units[0]}")
check_status 0 "${unit_command[@]}" --sysfs "$scratch/sys"
check_status 0 live acs verify gpu0 nic0
check_output "No drift"
check_status 0 live set 17:01.0 acs.control=1d --yes
check_status 2 live acs verify gpu0 nic0 --json
check_json '.drift[0]' '{"port":"0000:17:01.0","source":"journal","wanted":17,"found":29}'

check_status 0 hgx acs persist --uninstall --root "$root"
check_equal "uninstalled" "$(files)" ""

# A failure half way leaves nothing behind.
rm -r "$root/etc/systemd/system/hibernate.target.wants"
ln -s nowhere "$root/etc/systemd/system/hibernate.target.wants"
check_status 2 install_here --with systemd
check_equal "after a failure" "$(files)" "./etc/systemd/system/hibernate.target.wants"
