# shellcheck shell=dash
# Each bit that QEMU lets one write in the header, PCI Express and ACS is declared writable.
# QEMU 7.2 has no deviation to excuse. The ports get no driver, which would act on the flipped bits.
# programs: writable_bits
# append: pcie_ports=compat
# extra-devices: -device pcie-pci-bridge,addr=6 -device ioh3420,chassis=7,addr=7

check "the probe finishes" writable_bits >/tmp/bits
cat /tmp/bits
check_equal "writable bits that are not declared so" "$(grep '^undeclared' /tmp/bits)" ""
for block in header express acs; do
  check "some declared bits of $block took a write" \
    test "$(sed -n "s/^confirmed $block //p" /tmp/bits)" -gt 0
done
