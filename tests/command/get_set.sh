#!/usr/bin/env bash
# get and set, and the step that asks before a live write.
source tests/support/command.sh

sim() { pciekit --sim hgx-h100 "$@"; }

check_status 0 sim get 17:01.0 VENDOR_ID ECAP_ACS+6.w 0.l 19.b acs.control.request_redirect
check_equal "values" "$(xargs <<<"$output")" "1000 001d c0301000 19 0001"
check_status 0 sim get gpu DEVICE_ID -s 19:
check_equal "a filter" "$output" 2330
check_status 0 sim get gpu0 express.link_status.speed --json
check_json '.values[] | [.address, .value, .label]' '["0000:19:00.0",5,"32 GT/s"]'
check_status 2 sim get gpu0 acs.control
check_status 3 sim get gpu0 acs.contrl
check_error "Did you mean 'control'?"
check_equal "setpci's habit" "$(sim get -s 17:01.0 ECAP_ACS+6.w VENDOR_ID 2>/dev/null | xargs)" "001d 1000"
check_status 0 sim set -s 17:01.0 ECAP_ACS+6.w=0
check_status 64 sim get gpu0 COMMAND=0
check_status 64 sim set gpu0 COMMAND

check_status 0 sim set 17:01.0 ECAP_ACS+6.w=0:c --json
check_json '[.applied, (.writes[] | .offset, .before, .after)]' '[true,374,29,17]'
check_status 2 sim set gpu0 COMMAND=6 VENDOR_ID=1234
check_error "wanted 1234, found 10de"
check_error "Wrote 0000:19:00.0: COMMAND"

sim snapshot >"$scratch/dump" 2>/dev/null
check_status 2 pciekit -F "$scratch/dump" set 17:01.0 acs.control=11 --yes
check_status 0 pciekit -F "$scratch/dump" set 17:01.0 acs.control=11 --dry-run
check_output "from 001d to 0011"

sysfs_of "$scratch/sys" -F "$scratch/dump"
live() { pciekit --sysfs "$scratch/sys" "$@" </dev/null; }
control() { live get 17:01.0 acs.control; }
answer() { script -qec "$PCIEKIT --sysfs $scratch/sys set 17:01.0 $2" /dev/null <<<"$1"; }

check_status 2 live set 17:01.0 acs.control=11
check_output "from 001d to 0011"
check_error "--yes"
check_status 2 live set 17:01.0 acs.control=11 --force
check_status 0 live set 17:01.0 acs.control=11 --dry-run --yes --json
check_json .applied false
check_status 2 live set 17:01.0 acs.control=11 id.vendor=0 --yes
check_status 2 answer n acs.control=11
check_status 2 answer "" acs.control=11
check_equal "after all those" "$(control)" 001d

check_status 0 answer y acs.control=11
check_equal "after agreeing" "$(control)" 0011
check_status 0 live set 17:01.0 acs.control.request_redirect=on --yes
check_equal "after --yes" "$(control)" 0015
