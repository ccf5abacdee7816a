#!/usr/bin/env bash
# `de probe` and `p2p --measure`: on the fake driver, and through the real loader with stand-ins.
source tests/support/command.sh

if [[ $(pciekit --sim b200 --json de probe | jq -r .status) == not-built ]]; then
  check "CUDA is required" test -z "${PCIEKIT_REQUIRE_CUDA:-}"
  check_status 3 pciekit de probe
  check_output "built without CUDA"
  check_status 3 pciekit --sim b200 p2p --measure
  check_output "built without CUDA"
  exit
fi

check_status 0 pciekit de probe --sim b200
check_output "deflate, snappy, lz4; up to 4194304 bytes a chunk"
check_output "(simulated)"
check_status 0 pciekit de probe --sim b200 --json
check_json '[.simulated, .status, .gpus[0].address]' '[true,"engine","0000:01:00.0"]'
check_json '.gpus[0].engine' '{"algorithms":["deflate","snappy","lz4"],"maximum_length":4194304}'
check_status 1 pciekit de probe --sim hgx-h100 --json
check_json '[.status, (.gpus | length), .gpus[0].engine]' '["no-engine",8,null]'
check_status 1 pciekit de probe --sim rtx5090
check_output "has no Decompression Engine"

pciekit --sim hgx-h100 snapshot >"$scratch/dump" 2>/dev/null
check_status 64 pciekit -F "$scratch/dump" de probe
check_status 64 pciekit -F "$scratch/dump" p2p --measure
check_error "a dump has no CUDA driver"

check_status 0 pciekit --sim hgx-h100 p2p --measure gpu0 gpu1 --json
check_json '.measurements | length' 5
check_json '.measurements[0] | [.verdict, .intact, .link_bytes_per_second]' '["root-complex",true,63015384615]'
check_json '[.measurements[] | .bytes_per_second, .latency_ns] | unique' '[null]'
check_status 2 pciekit --sim dgx-a100 p2p --measure gpu0 gpu1
check_output "redirected  31.5 GB/s   -         -        intact"
check_output "the driver is simulated, so nothing was timed"
check_status 0 pciekit --sim b200 p2p --measure --json
check_json '[.measurements[] | .from + ">" + .to]' '["0000:01:00.0>host","host>0000:01:00.0"]'
check_status 3 pciekit --sim hgx-h100 p2p --measure nic0 nic1 --json
check_json '.not_measured | contains("NVIDIA GPU")' true

# with_driver FOLDER ARGUMENT...: the command, with FOLDER's libcuda.so.1 ahead of any real one.
with_driver() { LD_LIBRARY_PATH=$scratch/$1 "$PCIEKIT" "${@:2}"; }

# stand_in FOLDER OPTION...: a library that answers as a driver with no GPU does.
stand_in() {
  mkdir "$scratch/$1"
  "${CC:-cc}" -shared -fPIC "${@:2}" -o "$scratch/$1/libcuda.so.1" -x c - <<'C'
#include <string.h>
int cuDriverGetVersion(int* version) { *version = VERSION; return 0; }
#if VERSION >= 12000
static int init(unsigned flags) { return INIT; }
int cuGetProcAddress_v2(const char* name, void** call, int version, long long flags, int* status) {
  *call = !strcmp(name, "cuInit") ? (void*)init
        : !strcmp(name, "cuDriverGetVersion") ? (void*)cuDriverGetVersion : 0;
  return version > VERSION;
}
#endif
C
}

# probe_says FOLDER STATUS TEXT
probe_says() {
  check_status 3 with_driver "$1" de probe
  check_output "$2: "
  check_output "$3"
  check_status 3 with_driver "$1" de probe --json
  check_json .status "$2"
}

mkdir "$scratch/none"
: >"$scratch/none/libcuda.so.1" # An empty file ends the search, wherever a driver is installed.
probe_says none no-driver "no NVIDIA driver"
stand_in old -DVERSION=11080
probe_says old old-driver "offers CUDA 11.8"
stand_in idle -DVERSION=13000 -DINIT=100
probe_says idle no-gpu "offers no GPU"
stand_in mismatched -DVERSION=13000 -DINIT=803
probe_says mismatched driver-failed "cuInit failed: CUDA error (803)"

if [[ -f ${PCIEKIT_CUDA_STUB:-} ]]; then
  mkdir "$scratch/stub"
  ln -s "$PCIEKIT_CUDA_STUB" "$scratch/stub/libcuda.so.1"
  probe_says stub stub "toolkit's stub"
else
  check "the toolkit's stub is required" test -z "${PCIEKIT_REQUIRE_CUDA:-}"
fi

# The verdicts still come when nothing can be measured.
sysfs_of "$scratch/sys" --sim hgx-h100
check_status 3 with_driver none --sysfs "$scratch/sys" p2p --measure gpu0 gpu1 --json
check_json '[(.routes | length), .measurements, (.not_measured | contains("no NVIDIA driver"))]' '[1,[],true]'

# Figures, as the command prints them. The stand-in's events are 16 ms apart: 8 x 64 MiB / 16 ms.
ln -s "${PCIEKIT_BUILD:-$(dirname "$(realpath "$PCIEKIT")")}/tests/fake-libcuda" "$scratch/fake"
measure() { with_driver fake --sysfs "$scratch/sys" p2p --measure "$@"; }
FAKE_LIBCUDA_DROP=1 check_status 2 measure gpu0 gpu1
check_output "root-complex  63.0 GB/s   -          -        wrong"
check_output "63.0 GB/s   33.6 GB/s  62.5 us  intact"
check_output "byte 0 arrived wrong"

check_status 0 pciekit --sysfs "$scratch/sys" set --yes gpu2 ats.control.enable=1
check_status 0 pciekit --sysfs "$scratch/sys" set --yes 39:01.0 acs.control.translation_blocking=1
check_status 2 measure gpu2 gpu3 --json
check_json '.measurements[0] | [.verdict, .intact, (.notes[0] | contains("--force"))]' '["blocked",null,true]'
check_json '.measurements[1].notes[0] | contains("CUDA offers no GPU at 0000:3b:00.0")' true
