#!/usr/bin/env bash
# bundle.sh LIST ARCHIVE: packs check.sh, the programs in the file LIST, one a line, and their
# libraries, for a machine that has only CUDA, NCCL and a glibc as new as this one's.
set -euo pipefail

list=$1 archive=$2
limit_bytes=${IFP_BUNDLE_LIMIT_BYTES:-50000000}

# These must be the other machine's own. CUDA's libraries need its C++ runtime.
not_ours='^(ld-linux.*|lib(c|m|mvec|dl|rt|util|pthread|resolv|gcc_s|stdc\+\+'
not_ours+='|cuda|cudart|cublas|cublasLt|nccl|nvidia-.*))\.so'

# What Open MPI 4 loads for ranks on one host. The rest would bring in every kind of network.
open_mpi_plugins=(
    'allocator_*' bml_r2 btl_self btl_vader coll_basic coll_libnbc coll_self coll_tuned
    'errmgr_default_*' ess_env ess_hnp ess_pmi ess_singleton grpcomm_direct iof_hnp odls_default
    oob_tcp osc_pt2pt plm_isolated 'pmix_ext*' 'pmix_pmix*' pmix_isolated pml_ob1 reachable_weighted
    regx_fwd rmaps_round_robin rml_oob routed_direct routed_radix rtc_hwloc schizo_ompi schizo_orte
    shmem_mmap state_app state_hnp
)

stage=$(mktemp -d)
trap 'rm -rf "$stage" "$archive.part"' EXIT
root=$stage/inferprof-gpu-check
originals=()

die() {
    printf 'bundle.sh: %s\n' "$*" >&2
    exit 1
}

# add FILE FOLDER
add() {
    mkdir -p "$root/$2"
    strip --strip-unneeded -o "$root/$2/${1##*/}" "$1"
    originals+=("$1")
}

# add_open_mpi LAUNCHER. Any other MPI has no plugins to add, and runs one rank without a launcher.
add_open_mpi() {
    local launcher paths plugins messages pattern file
    launcher=$(realpath "$1")
    [ "${launcher##*/}" = orterun ] || return 0
    paths=$("${launcher%/*}/ompi_info" --path all --parsable)
    plugins=$(sed -n '/^path:pkglibdir:/ { s///p; q }' <<<"$paths")
    messages=$(sed -n '/^path:pkgdatadir:/ { s///p; q }' <<<"$paths")
    [ -d "$plugins" ] || die "ompi_info names no folder of plugins"
    add "$launcher" bin
    for pattern in "${open_mpi_plugins[@]}"; do
        # shellcheck disable=SC2231 # it is a pattern
        for file in "$plugins"/mca_$pattern.so; do
            [ ! -e "$file" ] || add "$file" openmpi/plugins
        done
    done
    mkdir -p "$root/openmpi/messages"
    cp "$messages"/help-*.txt "$root/openmpi/messages"
}

add_libraries() {
    local name path
    mkdir "$root/lib"
    ldd "${originals[@]}" | awk '$2 == "=>" && !seen[$1]++ { print $1, $3 }' >"$stage/libraries"
    while read -r name path; do
        [[ ! $name =~ $not_ours ]] || continue
        [ -f "$path" ] || die "cannot find $name"
        cp -L "$path" "$root/lib/$name"
    done <"$stage/libraries"
}

while read -r file; do
    case ${file##*/} in
    mpiexec* | mpirun*) add_open_mpi "$file" ;;
    *) add "$file" bin ;;
    esac
done <"$list"
add_libraries
mkdir "$root/empty" # for settings that must find no plugin
install -m 755 "$(dirname "${BASH_SOURCE[0]}")/check.sh" "$root"

tar -C "$stage" --owner=0 --group=0 -c "${root##*/}" | gzip -1 >"$archive.part"
bytes=$(stat -c %s "$archive.part")
[ "$bytes" -lt "$limit_bytes" ] || die "the archive has $bytes bytes; the limit is $limit_bytes"
mv "$archive.part" "$archive"
printf '%s: %d bytes\n' "$archive" "$bytes"
