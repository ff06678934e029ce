# Defines jitkern::jitkern, and jitkern_internal for code that also needs the
# names that the library hides.

# Most of a file's time goes to its headers, so the files of a folder are
# compiled as one unit. They share one scope for their local names.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()

# GCC takes each file of a unit for a header, where a local type is suspect.
set(jitkern_warnings -Wall -Wextra $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)

set(jitkern_objects)

# Compiles the given sources as a part of the library.
function(jitkern_add_part name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE
    ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/jit/include)
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_compile_options(${name} PRIVATE
    ${jitkern_warnings} -ffunction-sections -fdata-sections
    # A large frame touches its pages in order, so it cannot skip a guard page.
    -fstack-clash-protection
    # These follow a parent project's flags, and so override them.
    -ffp-contract=off -fno-fast-math -fno-math-errno -fexceptions -frtti
    # A parent with no build type gets what Release gets. -O3 would only add
    # size and build time, since the hot loops are unrolled by hand.
    "$<$<OR:$<CONFIG:Release>,$<CONFIG:>>:-O2>")
  target_link_libraries(${name} PRIVATE ${jitkern_xbyak} ${jitkern_cpuinfo})
  set_target_properties(${name} PROPERTIES
    CXX_EXTENSIONS OFF
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    UNITY_BUILD_MODE GROUP)
  set(jitkern_objects ${jitkern_objects} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
endfunction()

# Only these objects get instruction-set flags. more/simd/vec.h says what they
# may hold.
file(GLOB_RECURSE intrinsic_sources CONFIGURE_DEPENDS more/*.cc)
set(avx2_flags -mavx2 -mfma -mf16c)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512bw -mavx512vl -mbmi2)
foreach(isa avx2 avx512)
  jitkern_add_part(jitkern_${isa} ${intrinsic_sources})
  target_compile_definitions(jitkern_${isa} PRIVATE JITKERN_ISA=${isa})
  target_compile_options(jitkern_${isa} PRIVATE ${${isa}_flags} -ftree-vectorize)
endforeach()

file(GLOB_RECURSE baseline_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     jit/*.cc refer/*.cc gen/*.cc helper/*.cc ops/*.cc graph/*.cc bindings/c/*.cc)
# Only code that runs on tensors has loops that repay the size of vectors.
set(running_sources ${baseline_sources})
set(preparing_sources ${baseline_sources})
set(running_folders "^(jit|refer|ops|graph/run)/")
list(FILTER running_sources INCLUDE REGEX ${running_folders})
list(FILTER preparing_sources EXCLUDE REGEX ${running_folders})
jitkern_add_part(jitkern_running ${running_sources})
target_compile_options(jitkern_running PRIVATE -ftree-vectorize)
jitkern_add_part(jitkern_preparing ${preparing_sources})
# Nor does the rest repay the padding that would align it.
target_compile_options(jitkern_preparing PRIVATE -falign-functions=1 -falign-loops=1)
foreach(source IN LISTS baseline_sources)
  cmake_path(GET source PARENT_PATH folder)
  string(MAKE_C_IDENTIFIER ${folder} unit)
  set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${unit})
endforeach()

# These serve only CPUs without AVX2, where vectors would not repay their size.
set_property(SOURCE refer/integers/loops.cc PROPERTY COMPILE_OPTIONS -fno-tree-vectorize)

add_library(jitkern ${jitkern_objects})
add_library(jitkern::jitkern ALIAS jitkern)
target_include_directories(jitkern PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/jit/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
include(${CMAKE_CURRENT_LIST_DIR}/jitkern-standard.cmake)
target_compile_features(jitkern INTERFACE $<BUILD_INTERFACE:${jitkern_standard}>)
# An installed package cannot name a parent project's target.
target_link_libraries(jitkern PRIVATE $<BUILD_INTERFACE:${jitkern_cpuinfo}>
  $<INSTALL_INTERFACE:PkgConfig::jitkern_libcpuinfo>)
set_target_properties(jitkern PROPERTIES
  LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
# For the shared library; an archive ignores them.
target_link_options(jitkern PRIVATE
  LINKER:--gc-sections
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
  # Function pointers and the fork handlers outlive a dlclose.
  LINKER:-z,nodelete
  # These cancel a parent's -Ofast, -ffast-math and -funsafe-math-optimizations.
  # Each would link in start-up code that makes the host flush subnormals.
  "SHELL:-O2 -fno-fast-math -fno-unsafe-math-optimizations")

# A relocation then takes about a bit in place of 24 bytes.
include(CheckCXXSourceCompiles)
include(CheckLinkerFlag)
check_cxx_source_compiles("
  #include <features.h>
  static_assert(__GLIBC_PREREQ(2, 36), \"\");
  int main() {}" JITKERN_LOADER_READS_RELR)
check_linker_flag(CXX LINKER:--fatal-warnings,-z,pack-relative-relocs JITKERN_LINKER_WRITES_RELR)
if(JITKERN_LOADER_READS_RELR AND JITKERN_LINKER_WRITES_RELR)
  target_link_options(jitkern PRIVATE LINKER:-z,pack-relative-relocs)
endif()

add_library(jitkern_internal STATIC EXCLUDE_FROM_ALL ${jitkern_objects})
target_include_directories(jitkern_internal PUBLIC
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/jit/include)
target_compile_features(jitkern_internal PUBLIC cxx_std_20)
target_link_libraries(jitkern_internal PUBLIC
  ${jitkern_xbyak} ${jitkern_cpuinfo})
set_target_properties(jitkern_internal PROPERTIES LINKER_LANGUAGE CXX)
