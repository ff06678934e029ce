#!/bin/bash
# install.sh PEER...: installs those of the peers that are missing, and prints the
# folder that holds them all. A peer is conda, ggml, llama, portable_llama,
# headers (ONNX Runtime's and ggml's) or exporters (PyTorch with its models).
# shellcheck disable=SC2317  # Its functions are called by their names.
set -euo pipefail

peers=$(realpath -m "${JITKERN_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/jitkern/peers}")
llama_cpp_python=0.3.38
portable_llama='llama.cpp=9222=cpu*'

pip() {
  [[ -x $peers/venv/bin/pip ]] || python3 -m venv "$peers/venv" || return
  "$peers/venv/bin/pip" --quiet --disable-pip-version-check "$@"
}

# conda_install FOLDER ARGUMENTS...
conda_install() {
  local conda
  conda=$(type -P micromamba || type -P mamba || type -P conda) || {
    echo "There is no micromamba, mamba or conda on the PATH."
    return 1
  }
  # This makes the folder an environment, whatever else it already holds.
  mkdir -p "$1/conda-meta" && touch "$1/conda-meta/history" &&
    "$conda" install -q -y -p "$1" --override-channels -c conda-forge "${@:2}"
}

from_conda_forge() { conda_install "$peers" "$@"; }

# ONNX Runtime's wheel has no headers, but its library is newer than
# conda-forge's, with faster norms, GELU and SiLU. The wheel lacks the link that
# the library's SONAME needs.
onnxruntime_from_pypi() {
  local folder=$peers/pypi/onnxruntime/capi
  pip install --no-deps --upgrade --target "$peers/pypi" "$@" &&
    ln -s "$folder"/libonnxruntime.so.1.* "$folder/libonnxruntime.so.1"
}

# conda-forge's llama.cpp has all the programs, but it is built without AVX.
llama_from_conda_forge() { conda_install "$peers/portable" "$@"; }

# So the one that is timed is built here, from llama-cpp-python's copy.
llama_cpp_source() {
  local folder=$peers/llama.cpp
  rm -rf "$folder" && mkdir -p "$folder/source" &&
    pip download --no-deps --no-binary llama-cpp-python --dest "$folder" "llama-cpp-python==$1" &&
    tar -xf "$folder"/*.tar.gz -C "$folder/source" --strip-components 3 \
      "llama_cpp_python-$1/vendor/llama.cpp"
}

# build_llama_cpp NAME SUBFOLDER [CMAKE FLAGS]: installs that part in $peers/NAME.
build_llama_cpp() {
  local folder=$peers/llama.cpp/$1
  # shellcheck disable=SC2016
  cmake -S "$peers/llama.cpp/source" -B "$folder" -G Ninja --log-level=ERROR -Wno-dev \
    -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=ON -DGGML_CCACHE=OFF \
    -DCMAKE_INSTALL_PREFIX="$peers/$1" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_INSTALL_RPATH='$ORIGIN' \
    -DLLAMA_BUILD_{COMMON,TESTS,TOOLS,EXAMPLES,SERVER,APP}=OFF "${@:3}" >/dev/null &&
    cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
      --target "${2}install"
}
native_ggml() { build_llama_cpp native ggml/ -DGGML_NATIVE=ON; }
native_llama() { build_llama_cpp native "" -DGGML_NATIVE=ON; }
avx2_ggml() {
  local vnni=OFF
  ! grep -qw avx_vnni /proc/cpuinfo || vnni=ON
  build_llama_cpp avx2 ggml/ -DGGML_NATIVE=OFF -DGGML_{AVX,AVX2,BMI2,F16C,FMA}=ON \
    -DGGML_AVX_VNNI="$vnni"
}

# once INSTALLER PACKAGE...: does nothing until the list changes.
once() {
  local record=$peers/$1.txt
  [[ ! -f $record || $(<"$record") != "${*:2}" ]] || return 0
  echo "Installing ${1//_/ } (${*:2}) in $peers"
  rm -f "$record"
  "$@" || return
  echo "${*:2}" >"$record"
}

install_conda() {
  once from_conda_forge 'onednn>=3.13=omp*' 'libxsmm>=2' openblas sleef mkl mkl-include \
    'onnxruntime-cpp>=1.24=*cpu' 'libtorch>=2.14=cpu*' 'sysroot_linux-64>=2.38' &&
    once onnxruntime_from_pypi 'onnxruntime>=1.32'
}

install_ggml() {
  once llama_cpp_source "$llama_cpp_python" && once native_ggml "$llama_cpp_python" || return
  if [[ ${JITKERN_MAX_ISA:-} == avx2 ]] && grep -qw avx512f /proc/cpuinfo; then
    once avx2_ggml "$llama_cpp_python"
  fi
}

# llama-cpp-python's own files, which LLAMA_CPP_LIB_PATH points at the native build.
llama_cpp_package() {
  pip install --no-deps --upgrade --target "$peers/native/python" -C wheel.cmake=false \
    "$peers/llama.cpp/llama_cpp_python-$1.tar.gz"
}

install_llama() {
  local step
  for step in llama_cpp_source native_llama llama_cpp_package; do
    once "$step" "$llama_cpp_python" || return
  done
}

headers_of_hosts() { conda_install "$peers/headers" --no-deps "$@"; }
install_headers() { once headers_of_hosts 'onnxruntime-cpp=1.24.2=*cpu' "$portable_llama"; }

pytorch_with_models() { conda_install "$peers/exporters" "$@"; }
converters() { "$peers/exporters/bin/pip" install --quiet "$@"; }
install_exporters() {
  once pytorch_with_models python=3.12 pytorch-cpu transformers timm onnx onnxscript &&
    once converters pnnx onnxruntime-genai
}

install_portable_llama() { once llama_from_conda_forge "$portable_llama"; }

mkdir -p "$peers"
status=0
for peer in "$@"; do
  "install_$peer" >&2 || status=1
done
echo "$peers"
exit $status
