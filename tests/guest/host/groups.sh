#!/usr/bin/env bash
# The IOMMU groups predicted from a hex dump are the kernel's, on fabrics that each try other rules.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
printf '%s\n' '# files: tests/guest/groups.sh' '. /files/groups.sh' check_groups >"$work/case"

# fabric KERNEL TITLE DEVICE...
fabric() {
  echo "$2"
  tests/guest/run --kernels "$1" --devices "$(printf -- '-device %s ' "${@:3}")" "$work/case"
}

fabric 6.12 "Nested switches, below a port with ACS and one without" \
  pcie-root-port,id=a,chassis=1,addr=2 x3130-upstream,bus=a,id=a1 \
  xio3130-downstream,bus=a1,id=a2,chassis=2 xio3130-downstream,bus=a1,id=a3,chassis=3 \
  x3130-upstream,bus=a2,id=a4 xio3130-downstream,bus=a4,id=a5,chassis=4 \
  nvme,bus=a5,serial=1 nvme,bus=a3,serial=2 \
  ioh3420,id=b,chassis=5,addr=3 x3130-upstream,bus=b,id=b1 \
  xio3130-downstream,bus=b1,id=b2,chassis=6 xio3130-downstream,bus=b1,id=b3,chassis=7 \
  nvme,bus=b2,serial=3 nvme,bus=b3,serial=4

fabric 6.1 "Root ports that share a slot, with ACS and without" \
  pcie-root-port,id=a,chassis=1,addr=2.0,multifunction=on \
  pcie-root-port,id=b,chassis=2,addr=2.1,disable-acs=on \
  pcie-root-port,id=c,chassis=3,addr=2.2,disable-acs=on \
  nvme,bus=a,serial=1 nvme,bus=b,serial=2 nvme,bus=c,serial=3

fabric 6.12 "Multi-function endpoints, below a port and on the root bus" \
  pcie-root-port,id=a,chassis=1,addr=2 \
  nvme,bus=a,addr=0.0,multifunction=on,serial=1 nvme,bus=a,addr=0.1,serial=2 \
  nvme,addr=3.0,multifunction=on,serial=3 nvme,addr=3.1,serial=4 \
  e1000e,addr=4.0,multifunction=on,romfile= e1000e,addr=4.1,romfile=

fabric 6.1 "Conventional PCI behind bridges" \
  pcie-root-port,id=a,chassis=1,addr=2 pcie-pci-bridge,bus=a,id=a1 \
  edu,bus=a1,addr=1 pci-bridge,bus=a1,addr=2,id=a2,chassis_nr=2 edu,bus=a2,addr=1 \
  i82801b11-bridge,id=b,addr=3 edu,bus=b,addr=1 edu,bus=b,addr=2 edu,addr=4

fabric 6.12 "A second root bus" \
  pxb-pcie,id=far,bus_nr=0x80,addr=2 pcie-root-port,bus=far,id=a,chassis=1,addr=0 \
  pcie-root-port,bus=far,id=b,chassis=2,addr=1,disable-acs=on \
  nvme,bus=a,serial=1 nvme,bus=b,serial=2
