#!/usr/bin/env bash
# On dumps of real hardware, get gives setpci's value for every name that setpci knows, and
# refuses where it refuses.
#
# A refusal ends a run of either program, so each name takes a run of its own. That is done on the
# functions that bring a header type or a capability not seen before, or with ALL_FUNCTIONS=1 on
# all of them.
source tests/support/command.sh

mapfile -t names < <(setpci --dumpregs | awk 'NR > 1 { print $NF ($(NF - 1) == "-" ? ".l" : "") }')
check "setpci lists its names" test "${#names[@]}" -gt 100

each_name() {
  for name in "${names[@]}"; do
    printf '%s ' "$name"
    "$@" "$name" 2>/dev/null || echo refused
  done
}

declare -A seen
for dump in "$PCIEKIT_CORPUS"/pciutils/*; do
  while read -r address traits; do
    novel=${ALL_FUNCTIONS:-}
    for trait in $traits; do
      [[ -n ${seen[$trait]:-} ]] || seen[$trait]=1 novel=1
    done
    [[ -n $novel ]] || continue
    expected=$(each_name setpci -A dump -O "dump.name=$dump" -s "$address")
    if [[ ${dump##*/}/$address == tree-fujitsu-p8010/0000:1c:03.0 ]]; then
      # libpci looks for a CardBus bridge's list at 34, not 14. lspci itself finds this capability.
      check "lspci finds it" grep -q '\[a0\] Power' <(lspci -F "$dump" -s "$address" -v 2>&1)
      expected=${expected/CAP_PM.l refused/CAP_PM.l $(setpci -A dump -O "dump.name=$dump" -s "$address" a0.l)}
    fi
    check "${dump##*/} $address" diff <(each_name pciekit -F "$dump" get "$address") - <<<"$expected"
  done < <(pciekit -F "$dump" show --json 2>/dev/null | jq -r '.functions[] |
    [.address, .header.type.fields.layout, (.capabilities[] | "\(.extended)\(.id)")] | join(" ")')
done
