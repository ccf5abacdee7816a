# shellcheck shell=dash
# The guest is what the other cases take it to be, as told by pciutils alone.
# kernels: 6.1 6.12
# modules: nvme
# trace: yes

check "the kernel is the one asked for" contains "$(uname -r)" "$KERNEL."
check_equal "functions" "$(lspci -n | wc -l)" 16
check_equal "ACS control" "$(setpci -s 00:03.0 ECAP_ACS+6.w)" 001d
check_equal "an ordinary user's view" "$(as_user cat /sys/bus/pci/devices/0000:00:03.0/config | wc -c)" 64

check_status 0 traced setpci -s 00:03.0 ECAP_ACS+6.w=0011
check_equal "traced writes" "$(grep -c '^pci_cfg_write .* 00:03.0 .* 0x11$' /tmp/trace)" 1
traced true
check_equal "accesses at rest" "$(wc -l </tmp/trace)" 0

check "nvme loads" load_module nvme
check "the disk appears" wait_for sh -c 'ls /dev/nvme?n1 >/dev/null 2>&1'
