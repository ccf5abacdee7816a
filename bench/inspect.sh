#!/usr/bin/env bash
# list, show, get, snapshot and diff on dumps of several sizes, beside lspci and setpci.
# shellcheck source=bench/support/compare.sh
source "$(dirname "$0")/support/compare.sh"
generate=$(dirname "$0")/support/generate-dump

for count in ${BENCH_SIZES:-30 300 3000 30000}; do
  dump=$work/dump changed=$work/changed
  "$generate" "$count" >"$dump"
  "$generate" "$count" 10 >"$changed"
  if ((count > 3000)); then export BENCH_RUNS=2; fi
  ours="$PCIEKIT -F $dump"
  compare "list, $count functions" "$ours list" "lspci -F $dump -n"
  compare "show, $count functions" "$ours show" "lspci -F $dump -vvv"
  if ((count <= 3000)); then
    compare "get, $count functions" "$ours get all CAP_EXP+8.w" \
      "setpci -A dump -O dump.name=$dump -s *:*.* CAP_EXP+8.w"
    compare "snapshot, $count functions" "$ours snapshot" "lspci -F $dump -n -xxxx"
  fi
  measure "list --json, $count functions" "$ours list --json"
  measure "show --json, $count functions" "$ours show --json"
  measure "diff, $count functions" "$PCIEKIT diff $dump $changed"
done
