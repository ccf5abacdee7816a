#!/usr/bin/env bash
# Routes in captures of real machines.
source tests/support/command.sh

tar -xzf "$PCIEKIT_CORPUS"/sysfs/skylake-plx9797-*.tar.gz -C "$scratch"
check_status 3 pciekit --sysfs "$scratch/sys" p2p 1b:00.0 1c:00.0 --json
check_json '.routes[0].verdict' unknown
check_status 3 pciekit --sysfs "$scratch/sys" acs plan --json
check_json '.changes' '[]'

check_status 0 pciekit -F "$PCIEKIT_CORPUS/pciutils/tree-asus-p6t6" p2p 06:00.0 07:00.0 --json
check_json '.routes[0].verdict' root-complex
