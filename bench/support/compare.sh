# shellcheck shell=bash
# Sourced by the shell benchmarks. Gives them $PCIEKIT, a scratch folder $work, and the functions
# below. Commands are split into words by hyperfine and run with no shell; any status is accepted.
set -euo pipefail

PCIEKIT=${PCIEKIT:-build/release/pciekit}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# median_ms COMMAND: the median wall time of at least $BENCH_RUNS runs.
median_ms() {
  hyperfine --shell=none --warmup 1 --min-runs "${BENCH_RUNS:-5}" --max-runs 200 --ignore-failure \
    --style none --command-name timed --export-csv "$work/times.csv" "$1" 2>/dev/null
  awk -F, 'NR == 2 { printf "%.3f", $4 * 1000 }' "$work/times.csv"
}

# peak_kib COMMAND: the largest resident set.
peak_kib() {
  xargs /usr/bin/time --quiet --format %M --output "$work/peak" <<<"$1" >/dev/null 2>&1 || true
  cat "$work/peak"
}

# measure LABEL COMMAND: for what has no peer.
measure() { printf '%-40s %10.2f ms %8d KiB\n' "$1" "$(median_ms "$2")" "$(peak_kib "$2")"; }

# compare LABEL OURS PEER: time and memory of each, and how many times as fast ours is.
compare() {
  local ours peer name=${3%% *}
  ours=$(median_ms "$2") peer=$(median_ms "$3")
  printf '%-40s %10.2f ms %8d KiB   %-8s %10.2f ms %8d KiB   %6.1fx as fast\n' "$1" \
    "$ours" "$(peak_kib "$2")" "${name##*/}" "$peer" "$(peak_kib "$3")" \
    "$(awk "BEGIN { print $peer / $ours }")"
}
