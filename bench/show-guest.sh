#!/usr/bin/env bash
# In one QEMU guest: a live `show` beside `lspci -vvv`. They decode different amounts, so each time
# is also divided by the distinct bytes of config space that the program read.
source bench/support/compare.sh

cat >"$work/case.sh" <<'CASE'
now() { awk '{ print $1 * 1000 }' /proc/uptime; }
ms() {
  start=$(now)
  for _ in 1 2 3 4 5; do "$@" >/dev/null 2>&1; done
  echo $(($(now) - start))
}
bytes() {
  strace -y -s0 -e trace=pread64 "$@" 2>&1 >/dev/null | tr '<>,)' '    ' | awk '
    $2 ~ /config$/ { for (i = 0; i < $NF; i++) if (!seen[$2, $(NF - 2) + i]++) n++ } END { print n }'
}
check "show works" pciekit show >/dev/null
rounds=4 ours=0 theirs=0
for _ in $(seq $rounds); do
  ours=$((ours + $(ms pciekit show))) theirs=$((theirs + $(ms lspci -vvv)))
done
echo $((ours / rounds / 5)) "$(bytes pciekit show)" $((theirs / rounds / 5)) "$(bytes lspci -vvv)" | awk '{
  printf "show %d ms for %d bytes, lspci -vvv %d ms for %d bytes: ", $1, $2, $3, $4
  printf "%.1fx as fast, %.1fx per byte\n", $3 / $1, $3 / $4 / ($1 / $2) }'
echo "Of that, starting takes $(($(ms pciekit --version) / 5)) ms and $(($(ms lspci --version) / 5)) ms"
CASE
tests/guest/run --build "${PCIEKIT_BUILD:-build/release}" --tools strace "$work/case.sh"
