#!/usr/bin/env bash
# On dumps of real hardware, list finds the functions, parents and names that lspci finds.
source tests/support/command.sh

addresses_and_parents() { jq -r '.functions[] | "\(.address) \(.parent)"' <<<"$output"; }

# lspci -PP spells a function as its path, 0000:00:1c.0/02:00.0, and only the first has a domain.
from_paths() {
  awk '{ n = split($1, hop, "/"); domain = hop[1]; sub(/[^:]*:[^:]*$/, "", domain)
         for (i = 2; i <= n; i++) hop[i] = domain hop[i]
         print hop[n], (n > 1 ? hop[n - 1] : "null") }' | sort
}

for dump in "$PCIEKIT_CORPUS"/pciutils/*; do
  check_status 0 pciekit -F "$dump" list --json
  check_equal "${dump##*/}" "$(addresses_and_parents | sort)" "$(lspci -F "$dump" -DPPn | from_paths)"
  check_equal "names in ${dump##*/}" \
    "$(jq -r '.functions[] | .device_name // "Device \(.device)"' <<<"$output")" \
    "$(lspci -F "$dump" -O hwdb.disable=1 -vmm 2>/dev/null | sed -n 's/^Device:\t//p')"
done

for archive in "$PCIEKIT_CORPUS"/sysfs/*.tar.gz; do
  tree=$(mktemp -dp "$scratch")
  tar -xf "$archive" -C "$tree"
  devices=$(find "$tree" -path '*/bus/pci/devices' -type d)
  check_status 0 pciekit --sysfs "${devices%/bus/pci/devices}" list --json
  # The folder above a function is its bridge.
  check_equal "${archive##*/}" "$(addresses_and_parents | sort)" "$(find "$devices" -type l -printf '%l\n' | sed 's,/$,,' |
    awk -F/ '{ print $NF, ($(NF - 1) ~ /\.[0-7]$/ ? $(NF - 1) : "null") }' | sort)"
done
