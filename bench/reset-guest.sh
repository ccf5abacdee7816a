#!/usr/bin/env bash
# In one QEMU guest: `pciekit reset` of four NVMe functions, beside that of one.
source bench/support/compare.sh

cat >"$work/case.sh" <<'CASE'
# modules: pciekit
# extra-devices: -device pcie-root-port,id=port6,chassis=6,addr=6 -device nvme,bus=port6,serial=fourth
load_module pciekit targets=1b36:0010
now() { awk '{ print $1 * 1000 }' /proc/uptime; }
rounds=10
# mean_time ARGUMENT...
mean_time() {
  start=$(now)
  for _ in $(seq $rounds); do pciekit reset --yes "$@" >/dev/null || fail "reset $*"; done
  echo $((($(now) - start) / rounds))
}
for how in "sysfs kernel" "sysfs raw" "kmod module"; do
  set -- --backend "${how% *}" --method "${how#* }"
  one=$(mean_time "$@" 03:00.0)
  four=$(mean_time "$@" 03:00.0 04:00.0 05:00.0 08:00.0)
  echo "${how#* }: one function $one ms, four $four ms: $(awk "BEGIN { printf \"%.2f\", $four / $one }")x the time"
done
check "the functions are still there" test "$(lspci -d 1b36:0010 | wc -l)" = 4
CASE
tests/guest/run --build "${PCIEKIT_BUILD:-build/release}" "$work/case.sh"
