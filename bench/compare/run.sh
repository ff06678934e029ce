#!/bin/bash
# What `./dev compare` runs: installs the peers once, builds the comparison in
# build/compare, and runs it with these arguments.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
build=$root/build/compare
peers=$("$root/bench/compare/install.sh" conda ggml) ||
  echo "That failed, so the peers that are missing are skipped."

# CMake looks for the peers again after an installation, which touches $peers.
if [[ ! -f $build/build.ninja || $peers -nt $build/build.ninja ]] ||
  ! grep -qxF "JITKERN_PEERS:PATH=$peers" "$build/CMakeCache.txt"; then
  cmake -S "$root/bench/compare" -B "$build" -G Ninja --log-level=WARNING \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$(type -P ccache)" -DJITKERN_PEERS="$peers"
fi
cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
exec "$build/compare" "$@"
