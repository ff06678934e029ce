#!/usr/bin/env bash
# usage: check.sh CHECK, in the environment that CMakeLists.txt gives it.
set -euo pipefail
shopt -s inherit_errexit

here=$(dirname "$(realpath "$0")")
consumer=$here/consumer
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# none PROBLEM: fails if there is any input.
none() {
  local found
  found=$(cat)
  [[ -z $found ]] || { printf '%s:\n%s\n' "$1" "$found" && return 1; }
}

# grep, for which finding nothing is no failure.
lines() { grep -E "$@" || (($? == 1)); }

behaves_like_the_inside_build() {
  "$EXPECTED" >expected
  "$@" >printed
  diff expected printed
}

# Moves the tree installed in ./staged, and builds against it in both ways.
use_installed_tree() {
  mv staged prefix
  cmake -S "$consumer" -B found -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix"
  cmake --build found
  behaves_like_the_inside_build found/outside
  found/host

  local pc_folder flags
  pc_folder=$(find "$work/prefix" -name pkgconfig)
  read -ra flags < <(PKG_CONFIG_PATH=$pc_folder pkg-config --cflags --libs jitkern)
  "$CXX" -std=c++11 "$consumer/outside.cc" "${flags[@]}" -o by_pkg_config
  LD_LIBRARY_PATH=$pc_folder/.. behaves_like_the_inside_build ./by_pkg_config
}

# Each stands alone, in the oldest language that it is promised for.
check_headers() {
  local header language
  for header in "$SOURCE"/jit/include/jitkern/*.h; do
    case ${header##*/} in
    c_*.h | version.h) language=(-x c -std=c99) ;;
    kernels.h | kernel_types.h | runtime.h | error.h) language=(-std=c++11) ;;
    *) language=(-std=c++17) ;;
    esac
    echo "#include <jitkern/${header##*/}>"$'\n'"int unit_is_not_empty;" |
      "$CXX" -x c++ "${language[@]}" -fsyntax-only -Wall -Wextra -Wpedantic -Werror \
        -I "$SOURCE/jit/include" -
  done
  lines -ri 'xbyak|cpuinfo' "$SOURCE/jit/include" | none "Headers name a dependency"
}

check_exports() {
  nm -DC --defined-only "$SHARED_LIBRARY" | cut -d' ' -f3- >names
  grep -q '^jitkern::Stats()' names
  lines -v '^jk_|jitkern::' names | none "Exported, but not ours"
  # Each word of an exported name is one that the installed headers have.
  cat "$SOURCE"/jit/include/jitkern/*.h | grep -oE '\w+' | sort -u >public
  grep -oE '^jk_\w+|jitkern(::~?\w+)+' names | grep -oE '\w+' | sort -u |
    comm -23 - public | none "Exported, but in no header"
  nm -C "$ARCHIVE" | lines '\bXbyak::' | none "Would merge with a host's Xbyak"
  # A child of fork would wait for ever on a guard that another thread held.
  nm -A "$ARCHIVE" | lines 'guard_acquire|_GLOBAL__sub_I|atexit' |
    none "A static variable is built or destroyed at run time"
  readelf -d "$SHARED_LIBRARY" | grep NODELETE

  strip -o stripped "$SHARED_LIBRARY"
  local bytes limit=3000000
  bytes=$(stat -c %s stripped)
  echo "The stripped shared library has $bytes bytes; a Release build may have $limit"
  if grep -q '^CMAKE_BUILD_TYPE:STRING=Release$' "$BUILD/CMakeCache.txt"; then
    ((bytes <= limit))
  fi
}

# The linker may keep any one copy of a weak function, and initialisers run on
# every CPU. So objects that were compiled for AVX may have neither.
check_isa_objects() {
  local object objects
  objects=$(find "$BUILD/CMakeFiles" -path '*/more/*.o' -path '*avx*')
  [[ -n $objects ]]
  while read -r object; do
    nm -C "$object" | lines '^\w+ [WVu] ' | lines -v 'DW.ref.__gxx_personality' |
      none "Weak symbols in $object"
    readelf -SW "$object" | lines 'init_array|\.ctors' | none "Initialiser in $object"
    nm -Cu "$object" | lines 'operator new|alloc|mutex|guard_acquire' |
      none "$object allocates or locks"
  done <<<"$objects"
}

# By way of the CPack archive.
check_installed() {
  cpack --config "$BUILD/CPackConfig.cmake" -B "$work/packed"
  mkdir staged
  tar -xf packed/jitkern-*.tar.gz -C staged --strip-components=1
  use_installed_tree
}

# commands BUILD_TYPE FLAGS TARGET: how such a parent would compile the target.
commands() {
  cmake -S "$consumer" -B parent -G Ninja -DCMAKE_BUILD_TYPE="$1" -DCMAKE_CXX_FLAGS="$2" \
    -DJITKERN_URL=unused -DFETCHCONTENT_SOURCE_DIR_JITKERN="$SOURCE" >&2
  ninja -C parent -t commands "$3" | grep -e ' -c '
}

check_parent_flags() {
  commands '' '' jitkern | lines -v -e ' -O2 ' | none "Unoptimised with no build type"
  commands Debug '' jitkern | lines -e ' -O[^0]' | none "Optimised in Debug"
  commands '' -std=c++11 host | grep host.cc | lines -e '-std=.*-std=' |
    none "The parent's standard is overridden"
}

# One more build of the library, as unlike this one as can be: fetched, shared,
# under a parent's unusual flags, with its cpuinfo and no pkg-config, and by
# Clang if there is one. The build type None leaves it at -O1, to save time.
check_fetched() {
  git init --quiet --initial-branch=main origin
  cp -r "$SOURCE"/{CMakeLists.txt,LICENSE,cmake,jit,refer,more,gen,helper,ops,graph,bindings} origin
  git -C origin add .
  git -C origin -c user.name=test -c user.email=test@localhost commit --quiet -m Copy
  CXX=$(command -v clang++ || echo "$CXX")
  cmake -S "$consumer" -B parent -G Ninja -DJITKERN_URL="file://$work/origin" \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON \
    -DCMAKE_CXX_FLAGS='-O1 -ffast-math -fno-exceptions -fno-rtti -Werror' \
    -DCMAKE_SHARED_LINKER_FLAGS='-Ofast -funsafe-math-optimizations' \
    -DBUILD_SHARED_LIBS=ON -DJITKERN_INSTALL=ON
  cmake --build parent --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
  behaves_like_the_inside_build parent/outside
  parent/host
  cmake --install parent --prefix staged
  use_installed_tree
}

"check_$1"
