#!/usr/bin/env bash
# In one QEMU guest: `acs apply` for one route, beside the usual loop of setpci over every function.
source bench/support/compare.sh

cat >"$work/case.sh" <<'CASE'
now() { awk '{ print $1 * 1000 }' /proc/uptime; }
rounds=10 ours=0 theirs=0
for _ in $(seq $rounds); do
  start=$(now)
  pciekit acs apply 05:00.0 06:00.0 --yes >/dev/null
  ours=$((ours + $(now) - start))
  check_equal "applied" "$(setpci -s 00:03.0 ECAP_ACS+6.w)" 0011
  pciekit acs undo --yes >/dev/null

  start=$(now)
  for f in $(lspci -d '*:*:*' | cut -d' ' -f1); do
    setpci -s $f ECAP_ACS+6.w && setpci -s $f ECAP_ACS+6.w=0
  done >/dev/null 2>&1
  theirs=$((theirs + $(now) - start))
  setpci -s 00:03.0 ECAP_ACS+6.w=1d -s 00:04.0 ECAP_ACS+6.w=1d
done
echo "acs apply $((ours / rounds)) ms, the setpci loop $((theirs / rounds)) ms:" \
  "$(awk "BEGIN { printf \"%.1f\", $theirs / $ours }")x as fast"
CASE
tests/guest/run --build "${PCIEKIT_BUILD:-build/release}" "$work/case.sh"
