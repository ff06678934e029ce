#!/usr/bin/env bash
# Builds the manylinux wheels into build/wheel, audits them, and tests them on
# each Python in a new environment. `./dev wheel` installs what this needs.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "$0")")")
wheels=$root/build/wheel
kept=$root/build/manylinux
toolchain=$kept/toolchain
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

glibc=2.28
pythons=(3.11 3.12 3.13 3.14)
# The second builds for the stable ABI, and so for the later ones too.
builders=("${pythons[@]:0:2}")
# Naming a plugin makes its absence an error.
targets='jitkern_ggml;jitkern_onnxruntime;jitkern_python'
tests=(test_{arrays,attention,compile,fuse,linear,operators,threads}.py
  test_onnx_{division,layers,options,values}.py)

conda=$(type -P micromamba || type -P mamba || type -P conda) || {
  echo "wheels: there is no micromamba, mamba or conda on the PATH" >&2
  exit 1
}

# create_environment FOLDER PACKAGE...
create_environment() {
  "$conda" create -q -y --override-channels -c conda-forge -p "$@" >/dev/null
}

# Debian's cpuinfo is a shared library that needs a newer glibc, and conda-forge
# has none. So this builds an archive from Debian 13's source, with lists of
# packages that are apart from the system's.
install_cpuinfo() (
  mkdir -p "$scratch/cpuinfo/lists/partial"
  cd "$scratch/cpuinfo"
  apt-cache madison libxbyak-dev | awk 'NR == 1 { print "deb-src", $5, "trixie main" }' >sources.list
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" source --download-only cpuinfo
  tar -xf cpuinfo_*.orig.tar.* --strip-components 1
  cmake -S . -B out -G Ninja --log-level=ERROR -Wno-deprecated -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_INSTALL_PREFIX="$toolchain" -DCMAKE_INSTALL_LIBDIR=lib \
    -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCPUINFO_LIBRARY_TYPE=static \
    -DCPUINFO_BUILD_{TOOLS,UNIT_TESTS,MOCK_TESTS,BENCHMARKS}=OFF >/dev/null
  cmake --build out --target install >/dev/null
  install -D LICENSE "$toolchain/share/licenses/cpuinfo/LICENSE"
)

# A compiler that links to the old glibc, and sees none of the system's headers.
install_toolchain() {
  local packages=(gxx_impl_linux-64=12 "sysroot_linux-64=$glibc" python=3.12 pip)
  export CC=$toolchain/bin/x86_64-conda-linux-gnu-gcc CXX=$toolchain/bin/x86_64-conda-linux-gnu-g++
  [[ ! -f $kept/installed || $(<"$kept/installed") != "${packages[*]}" ]] || return 0
  echo "wheels: installing ${packages[*]} and cpuinfo in $toolchain"
  rm -rf "$kept"
  create_environment "$toolchain" "${packages[@]}"
  "$toolchain/bin/python" -m pip install --quiet auditwheel abi3audit patchelf
  # For its licence, which its headers do not come with.
  "$toolchain/bin/python" -m pip install --quiet --no-deps --no-compile onnxruntime
  # All that it adds to GCC's own is an RPATH into this folder.
  rm "$toolchain"/lib/gcc/*/*/specs
  ln -s /usr/include/xbyak "$toolchain/include/xbyak"
  install_cpuinfo
  echo "${packages[*]}" >"$kept/installed"
}

# gather_notices FOLDER
gather_notices() {
  mkdir "$1"
  cp /usr/share/doc/libxbyak-dev/copyright "$1/xbyak"
  cp "$toolchain/share/licenses/cpuinfo/LICENSE" "$1/cpuinfo"
  cp "$toolchain/share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION" "$1/libstdc++"
  cp "$toolchain"/lib/python3.12/site-packages/onnxruntime/LICENSE "$1/onnxruntime"
}

# build_wheel PYTHON
build_wheel() {
  # CMake forgets the last Python, and Ninja keeps the library's objects, which
  # scikit-build-core would delete if it found its own record.
  rm -f "$kept/objects"/{CMakeCache.txt,.skbuild-info.json}
  LDFLAGS="-static-libstdc++ -pthread" \
    PKG_CONFIG_LIBDIR=$toolchain/lib/pkgconfig \
    "$1" -m pip wheel --no-deps --wheel-dir "$scratch/linked" "$root" \
    -C build-dir="$kept/objects" -C build.targets="$targets" \
    -C cmake.define.CMAKE_INCLUDE_PATH="$toolchain/include;$peers/headers/include" \
    -C cmake.define.JITKERN_NOTICES="$scratch/notices"
}

# auditwheel refuses a symbol that is too new for the tag.
audit_wheels() {
  rm -rf "$wheels"
  PATH=$toolchain/bin:$PATH auditwheel repair --only-plat --plat "manylinux_${glibc/./_}_x86_64" \
    --wheel-dir "$wheels" "$scratch"/linked/*.whl
  "$toolchain/bin/abi3audit" --strict --summary "$wheels"/*-abi3-*.whl
}

# test_wheel PREFIX: pip chooses the wheel, and the tests see only that prefix.
test_wheel() (
  local pip=("$1/bin/python" -m pip install --quiet --no-compile --only-binary :all:) needed
  "${pip[@]}" --no-index --no-deps --find-links "$wheels" jitkern
  "${pip[@]}" 'jitkern[onnx,bf16]' onnx pytest

  # auditwheel would let a system library, a copy of one, or an RPATH through.
  needed=$(find "$1" -path '*/jitkern/*.so' -exec objdump -p {} + |
    awk '$1 ~ /^(NEEDED|R(UN)?PATH)$/ { print $2 }' | sort -u)
  echo "It needs: ${needed//$'\n'/ }"
  if grep -Ev '^(lib(c|m|dl|pthread|gcc_s)|ld-linux-x86-64)\.so' <<<"$needed"; then
    echo "wheels: that is neither glibc nor libgcc" >&2
    exit 1
  fi

  cp -r "$root/tests/bindings/python" "$1/tests"
  cd "$1/tests"
  local alone=(env -i "PATH=$1/bin")
  "${alone[@]}" pytest --quiet "${tests[@]}"
  "${alone[@]}" python -c 'import sys, onnx_support
sys.stdout.buffer.write(onnx_support.parse("(float[N,8] x) => (y) { y = Softmax(x) }"))' >model.onnx
  "${alone[@]}" jitkern-onnx model.onnx --seconds 0 | grep '1 of 1 nodes'

  cp -r "$root/tests/bindings/ggml" "$1/ggml_tests"
  "${pip[@]}" gguf
  "${alone[@]}" "JITKERN_LLAMA=$peers/portable" pytest --quiet "$1/ggml_tests/test_attention.py"
)

export PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1
peers=$("$root/bench/compare/install.sh" headers portable_llama)
install_toolchain
gather_notices "$scratch/notices"
for version in "${pythons[@]}"; do
  create_environment "$scratch/$version" "python=$version" pip
done
for version in "${builders[@]}"; do
  echo "=== Building with Python $version"
  build_wheel "$scratch/$version/bin/python"
done
audit_wheels
for version in "${pythons[@]}"; do
  echo "=== Testing on Python $version"
  test_wheel "$scratch/$version"
done
ls "$wheels"/*.whl
