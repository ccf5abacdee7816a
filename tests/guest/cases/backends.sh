# shellcheck shell=dash
# sysfs and libpci on a real kernel: as root, as an ordinary user and under lockdown.
# programs: backends one_field
# modules: nvme
# tools: strace

calls() {
  strace -o /tmp/calls one_field "$1" >"/tmp/$1"
  wc -l </tmp/calls
}
shared=$(calls neither)
ours=$(($(calls pciekit) - shared))
theirs=$(($(calls libpci) - shared))
echo "system calls to find ACS and read a field: pciekit $ours, libpci $theirs"
check_equal "the field" "$(cat /tmp/pciekit /tmp/libpci | xargs)" "redirects redirects"
check_at_most "system calls" "$ours" "$theirs"

check "nvme loads" load_module nvme
check "the disk appears" wait_for sh -c 'ls /dev/nvme?n1 >/dev/null 2>&1'
check "as root" backends --test-suite=root
check "as an ordinary user" as_user backends --test-suite=user
echo integrity >/sys/kernel/security/lockdown
check "under lockdown" backends --test-suite=lockdown
