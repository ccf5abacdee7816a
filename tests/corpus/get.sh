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
    check "${dump##*/} $address" diff <(each_name pciekit -F "$dump" get "$address") \
      <(each_name setpci -A dump -O "dump.name=$dump" -s "$address")
  done < <(pciekit -F "$dump" show --json 2>/dev/null | jq -r '.functions[] |
    [.address, .header.type.fields.layout, (.capabilities[] | "\(.extended)\(.id)")] | join(" ")')
done
