#!/bin/bash
# What `./dev compare` runs: installs conda-forge's peers once, builds the
# comparison in build/compare, runs it with these arguments, and draws its chart.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
build=$root/build/compare
peers=$(realpath -m "${JITKERN_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/jitkern/peers}")
packages=('onednn>=3.13=omp*' 'libxsmm>=2' openblas sleef mkl mkl-include
  'sysroot_linux-64>=2.38')

if [[ ! -d $peers/include ]]; then
  if conda=$(type -P micromamba || type -P mamba || type -P conda); then
    echo "Installing ${packages[*]} in $peers"
    "$conda" create -q -y -p "$peers" --override-channels -c conda-forge "${packages[@]}" &&
      rm -f "$build/build.ninja" || echo "That failed, so those peers are skipped."
  else
    echo "Without micromamba, mamba or conda, conda-forge's peers are skipped."
  fi
fi

if [[ ! -f $build/build.ninja ]] || ! grep -qxF "JITKERN_PEERS:PATH=$peers" "$build/CMakeCache.txt"; then
  cmake -S "$root/bench/compare" -B "$build" -G Ninja --log-level=WARNING \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$(type -P ccache)" -DJITKERN_PEERS="$peers"
fi
cmake --build "$build" --parallel "$(nproc)"

results=$build/results.json
rm -f "$results"
JITKERN_COMPARE_JSON=$results "$build/compare" "$@"
if [[ -f $results ]]; then
  python3 "$root/bench/compare/publish.py" "$results" --chart "$build/chart.svg"
fi
