#!/bin/bash
# What `./dev compare` runs: installs the peers once, builds the
# comparison in build/compare, runs it with these arguments, and draws its chart.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
build=$root/build/compare
peers=$(realpath -m "${JITKERN_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/jitkern/peers}")

from_conda_forge() {
  local conda action=create
  conda=$(type -P micromamba || type -P mamba || type -P conda) || {
    echo "There is no micromamba, mamba or conda on the PATH."
    return 1
  }
  [[ ! -d $peers/conda-meta ]] || action=install
  "$conda" "$action" -q -y -p "$peers" --override-channels -c conda-forge "$@"
}

# ONNX Runtime's wheel has no headers, but its library is newer than
# conda-forge's, with faster norms, GELU and SiLU. The wheel lacks the link that
# the library's SONAME needs.
onnxruntime_from_pypi() {
  local folder=$peers/pypi/onnxruntime/capi
  python3 -m venv "$peers/venv" &&
    "$peers/venv/bin/pip" install --quiet --disable-pip-version-check --no-deps \
      --upgrade --target "$peers/pypi" "$@" &&
    ln -s "$folder"/libonnxruntime.so.1.* "$folder/libonnxruntime.so.1"
}

# install_once INSTALLER PACKAGE...: does nothing until the list changes.
install_once() {
  local record=$peers/$1.txt
  [[ ! -f $record || $(<"$record") != "${*:2}" ]] || return 0
  echo "Installing ${*:2} in $peers"
  rm -f "$record"
  "$@" || return
  echo "${*:2}" >"$record"
}

if ! install_once from_conda_forge 'onednn>=3.13=omp*' 'libxsmm>=2' openblas sleef \
  mkl mkl-include 'onnxruntime-cpp>=1.24=*cpu' 'sysroot_linux-64>=2.38' ||
  ! install_once onnxruntime_from_pypi 'onnxruntime>=1.32'; then
  echo "That failed, so the peers that are missing are skipped."
fi

# CMake looks for the peers again after an installation, which touches $peers.
if [[ ! -f $build/build.ninja || $peers -nt $build/build.ninja ]] ||
  ! grep -qxF "JITKERN_PEERS:PATH=$peers" "$build/CMakeCache.txt"; then
  cmake -S "$root/bench/compare" -B "$build" -G Ninja --log-level=WARNING \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$(type -P ccache)" -DJITKERN_PEERS="$peers"
fi
cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

results=$build/results.json
rm -f "$results"
JITKERN_COMPARE_JSON=$results "$build/compare" "$@"
if [[ -f $results ]]; then
  python3 "$root/bench/compare/publish.py" "$results" --chart "$build/chart.svg"
fi
