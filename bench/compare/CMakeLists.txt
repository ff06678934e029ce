# A project of its own, so that the library's build never looks for a peer.
cmake_minimum_required(VERSION 3.21)
project(jitkern_compare LANGUAGES CXX)

set(JITKERN_PEERS "" CACHE PATH "The conda environment that holds the peers")
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
add_subdirectory(${root} jitkern)

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(cpuinfo REQUIRED IMPORTED_TARGET libcpuinfo)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
include_directories(${root})
# With aligned loops, a call of a few cycles costs every contender the same.
add_compile_options(-Wall -Wextra -falign-loops=32 -falign-functions=64)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/limits\\.cc$")
add_executable(compare ${sources})
target_link_libraries(compare PRIVATE jitkern::jitkern CLI11::CLI11
  nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX PkgConfig::cpuinfo
  ${CMAKE_DL_LIBS})
set_source_files_properties(modules.cc PROPERTIES
  COMPILE_DEFINITIONS COMPARE_MODULES="${PROJECT_BINARY_DIR}/peers")
# Not timed, and slow to optimise.
set_source_files_properties(families.cc options.cc report.cc PROPERTIES
  COMPILE_OPTIONS -O0)

include(CheckCXXSymbolExists)

# conda-forge's builds need its C++ runtime, and its LIBXSMM needs glibc 2.38.
if(EXISTS ${JITKERN_PEERS}/lib)
  set(glibc ${JITKERN_PEERS}/x86_64-conda-linux-gnu/sysroot/lib64)
  target_link_options(compare PRIVATE
    LINKER:--disable-new-dtags LINKER:-rpath,${JITKERN_PEERS}/lib)
  check_cxx_symbol_exists(strlcpy string.h HAVE_GLIBC_2_38)
  if(NOT HAVE_GLIBC_2_38 AND EXISTS ${glibc})
    list(JOIN CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES : system_folders)
    target_link_options(compare PRIVATE LINKER:-rpath,${glibc}:${system_folders}
      LINKER:--dynamic-linker,${glibc}/ld-linux-x86-64.so.2)
  endif()
endif()

set(isas avx2)
set(avx2_flags -march=native -mno-avx512f)
set(avx512_flags -march=native -mprefer-vector-width=512)
set(CMAKE_REQUIRED_FLAGS -march=native)
check_cxx_symbol_exists(__AVX512F__ stddef.h HAVE_AVX512)
if(HAVE_AVX512)
  list(APPEND isas avx512)
endif()

# Builds `source` as a module for each instruction set, or for ISA alone, if the
# HEADER and each LIBRARY are there: under PREFIX, or else on the system. The
# libraries are in `lib`, or in LIBRARY_FOLDER.
function(add_peer source)
  cmake_parse_arguments(PARSE_ARGV 1 peer "" "PREFIX;ISA;HEADER;LIBRARY_FOLDER"
    "LIBRARY;OPTIONS")
  cmake_path(GET source STEM name)
  if(DEFINED peer_PREFIX)
    set(where PATHS ${peer_PREFIX} NO_DEFAULT_PATH)
  endif()
  if(peer_ISA)
    set(isas ${peer_ISA})
  endif()
  if(NOT peer_LIBRARY_FOLDER)
    set(peer_LIBRARY_FOLDER lib)
  endif()
  if(peer_HEADER)
    find_path(headers ${peer_HEADER} ${where} NO_CACHE
      PATH_SUFFIXES include eigen3 include/onnxruntime/core/session)
    if(NOT headers)
      return()
    endif()
  endif()
  foreach(wanted IN LISTS peer_LIBRARY)
    unset(library)
    find_library(library ${wanted} ${where} NO_CACHE PATH_SUFFIXES ${peer_LIBRARY_FOLDER})
    if(NOT library)
      return()
    endif()
    list(APPEND libraries ${library})
  endforeach()
  foreach(isa IN LISTS isas)
    add_library(${name}_${isa} MODULE ${source})
    target_compile_options(${name}_${isa} PRIVATE -O3 ${${isa}_flags} ${peer_OPTIONS})
    target_include_directories(${name}_${isa} SYSTEM PRIVATE ${headers})
    target_link_libraries(${name}_${isa} PRIVATE ${libraries})
    set_target_properties(${name}_${isa} PROPERTIES
      PREFIX "" OUTPUT_NAME ${name} SUFFIX .peer LIBRARY_OUTPUT_DIRECTORY peers/${isa})
  endforeach()
endfunction()

add_peer(limits.cc)
add_peer(peers/loops.cc OPTIONS -ffast-math
  "-DCOMPARE_COMPILER=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\"")
# GCC 12 warns about its own AVX-512 intrinsics wherever Eigen uses them.
add_peer(peers/eigen.cc HEADER Eigen/Core OPTIONS -fno-math-errno
  $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
add_peer(peers/xnnpack.cc HEADER xnnpack.h LIBRARY XNNPACK)
set(conda PREFIX ${JITKERN_PEERS})
add_peer(peers/libxsmm.cc ${conda} HEADER libxsmm.h LIBRARY xsmm)
add_peer(peers/mkl.cc ${conda} HEADER mkl_cblas.h LIBRARY mkl_rt)
add_peer(peers/onednn.cc ${conda} HEADER dnnl.hpp LIBRARY dnnl)
add_peer(peers/onnxruntime.cc ${conda} HEADER onnxruntime_cxx_api.h
  LIBRARY libonnxruntime.so.1 LIBRARY_FOLDER pypi/onnxruntime/capi)
add_peer(peers/openblas.cc ${conda} HEADER cblas.h LIBRARY openblas)
add_peer(peers/sleef.cc ${conda} HEADER sleef.h LIBRARY sleef)
add_peer(peers/pytorch.cc ${conda} HEADER ATen/ATen.h LIBRARY torch_cpu c10)

# ggml fixes its instruction set when it is built.
set(ggml peers/ggml.cc HEADER ggml-cpu.h LIBRARY ggml-cpu ggml-base)
list(GET isas -1 widest)
add_peer(${ggml} PREFIX ${JITKERN_PEERS}/native ISA ${widest})
if(HAVE_AVX512)
  add_peer(${ggml} PREFIX ${JITKERN_PEERS}/avx2 ISA avx2)
endif()
