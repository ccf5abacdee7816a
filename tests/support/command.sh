# shellcheck shell=bash
# Sourced by the scripts that test the command, which $PCIEKIT names. They run from the project's
# root and never touch the live machine. A failed check is counted and the script goes on.
#
#   check_status 0 pciekit --sim workstation list
#   check_output "01:00.0"
set -euo pipefail

: "${PCIEKIT:?must name the pciekit command}"
scratch=$(mktemp -d) # Removed at exit.
checks=0 failures=0 output='' errors='' last=''

finish() {
  local status=$?
  rm -rf "$scratch"
  echo "$checks checks, $failures failed"
  if ((status == 0 && (failures > 0 || checks == 0))); then status=1; fi
  exit "$status"
}
trap finish EXIT

pciekit() { "$PCIEKIT" "$@"; }

# check WHAT COMMAND...: the command succeeds.
check() {
  local what=$1
  shift
  checks=$((checks + 1))
  "$@" && return
  failures=$((failures + 1))
  echo "FAILED at ${BASH_SOURCE[-1]}:${BASH_LINENO[-2]}: $what" >&2
}

# check_equal WHAT ACTUAL EXPECTED
check_equal() { check "$1: got '$2', expected '$3'" test "$2" = "$3"; }

# check_status STATUS COMMAND...: the command exits so. Its streams are left in $output and $errors.
check_status() {
  local expected=$1 status=0
  shift
  last=$*
  output=$("$@" 2>"$scratch/.errors") || status=$?
  errors=$(<"$scratch/.errors")
  check "$last: status $status, expected $expected: $errors" test "$status" = "$expected"
}

contains() { [[ $1 == *"$2"* ]]; }
lacks() { [[ $1 != *"$2"* ]]; }

# These look at what the last check_status printed.
check_output() { check "$last: no '$1' in: ${output:0:2000}" contains "$output" "$1"; }
check_no_output() { check "$last: '$1' in: ${output:0:2000}" lacks "$output" "$1"; }
check_error() { check "$last: no '$1' in: $errors" contains "$errors" "$1"; }

# check_json FILTER EXPECTED: jq's compact, raw result.
check_json() { check_equal "$last: $1" "$(jq -cr "$1" <<<"$output")" "$2"; }

# sysfs_of FOLDER OPTION...: a stand-in for /sys with the config space of the machine that the
# options name, for tests of live writes. Its files have no read-only or RW1C bits.
sysfs_of() {
  local devices=$1/bus/pci/devices address bytes
  shift
  while read -r address bytes; do
    mkdir -p "$devices/$address"
    printf '%b' "$bytes" >"$devices/$address/config"
  done < <(pciekit "$@" snapshot 2>/dev/null | awk '
    /^[0-9a-f]+:[0-9a-f]+:/ { printf "\n%s ", $1 }
    /^[0-9a-f]+: / { for (i = 2; i <= NF; i++) printf "\\x%s", $i }
    END { print "" }' | tail -n +2)
}
