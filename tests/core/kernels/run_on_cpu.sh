#!/usr/bin/env bash
# run_on_cpu.sh x86 PROGRAM | arm FOLDER: the kernel test on emulated CPUs, old and new.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
core=$here/../../../core

need() {
    command -v "$1" >/dev/null || {
        echo "skipped: needs $1"
        exit 77
    }
}

if [ "$1" = x86 ]; then
    need qemu-x86_64
    qemu-x86_64 -cpu Haswell "$2" avx2
    qemu-x86_64 -cpu Nehalem "$2" ref
    exit
fi

need qemu-aarch64
need aarch64-linux-gnu-gcc
compile=(aarch64-linux-gnu-gcc -std=gnu11 -O2 -ffp-contract=off -Wall -Wextra -Werror -D_GNU_SOURCE
    '-DIFP_VERSION="test"' -DIFP_HAVE_NEON -DIFP_HAVE_I8MM
    -I "$here/standalone" -I "$here/../../support"
    -I "$core/kernels" -I "$core/model")
for layer in base kernels model; do
    compile+=(-I "$core/$layer/include")
done
probes=$core/../probes
compile+=(-I "$probes")
dotprod=-march=armv8.2-a+dotprod
"${compile[@]}" $dotprod -fno-schedule-insns -c "$core/kernels/neon/kernels.c" -o "$2/neon.o"
"${compile[@]}" $dotprod+i8mm -c "$core/kernels/neon/i8mm.c" -o "$2/i8mm.o"
"${compile[@]}" -O1 -static -o "$2/test_kernels_arm" "$here"/{test_kernels,stand_ins}.c \
    "$here/../../support/support.c" "$2"/{neon,i8mm}.o \
    "$core"/kernels/{panel,select,variants,ref/kernels}.c "$core"/base/*.c \
    "$core"/model/{tensor,ggml_types,quant/*blocks,quant/fit}.c -lm
qemu-aarch64 -cpu max "$2/test_kernels_arm" i8mm
qemu-aarch64 -cpu neoverse-n1 "$2/test_kernels_arm" neon
qemu-aarch64 -cpu cortex-a72 "$2/test_kernels_arm" ref

"${compile[@]}" $dotprod+i8mm -static -ffunction-sections -Wl,--gc-sections \
    -o "$2/test_loops_arm" "$here/standalone/loops.c" \
    "$probes"/ceilings/loops/{plain,select,neon/dotprod,neon/i8mm}.c \
    "$core"/base/{amx,cpu_features,isa}.c -lm
qemu-aarch64 -cpu max "$2/test_loops_arm" "NEON i8mm"
