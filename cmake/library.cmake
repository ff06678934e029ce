# Defines jitkern::jitkern, and jitkern_internal for code that also needs the
# names that the library hides.

set(jitkern_objects)

# Compiles the given sources as a part of the library.
function(jitkern_add_part name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE
    ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/jit/include)
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_compile_options(${name} PRIVATE
    -Wall -Wextra -ffunction-sections -fdata-sections
    # A large frame touches its pages in order, so it cannot skip a guard page.
    -fstack-clash-protection
    # These follow a parent project's flags, and so override them.
    -ffp-contract=off -fno-fast-math -fno-math-errno -fexceptions -frtti
    # A parent with no build type gets what Release gets. -O3 would only add
    # size and build time, since the hot loops are unrolled by hand.
    "$<$<OR:$<CONFIG:Release>,$<CONFIG:>>:-O2;-ftree-vectorize>")
  target_link_libraries(${name} PRIVATE ${jitkern_xbyak} ${jitkern_cpuinfo})
  set_target_properties(${name} PROPERTIES
    CXX_EXTENSIONS OFF
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  set(jitkern_objects ${jitkern_objects} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
endfunction()

# Two parts, so that each can precompile the headers that its files share.
file(GLOB_RECURSE baseline_sources CONFIGURE_DEPENDS
     jit/*.cc refer/*.cc helper/*.cc ops/*.cc bindings/c/*.cc)
jitkern_add_part(jitkern_baseline ${baseline_sources})
file(GLOB_RECURSE generator_sources CONFIGURE_DEPENDS gen/*.cc graph/*.cc)
jitkern_add_part(jitkern_generator ${generator_sources})
# Left to itself, GCC copies Xbyak's encoder into every instruction emitted,
# which adds 230 KB and slows generation.
target_compile_options(jitkern_generator PRIVATE
  "$<$<CXX_COMPILER_ID:GNU>:--param=early-inlining-insns=24;--param=large-unit-insns=1000;--param=inline-unit-growth=5>")
# Unoptimised, most of a file's time goes to parsing these.
if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  target_precompile_headers(jitkern_generator PRIVATE gen/x86/assembler.h
    <deque> <functional> <memory> <optional> <sstream>)
  target_precompile_headers(jitkern_baseline PRIVATE
    <algorithm> <functional> <memory> <optional> <span> <sstream> <vector>)
endif()

# Only these objects get instruction-set flags. more/simd/vec.h says what they
# may hold.
file(GLOB_RECURSE intrinsic_sources CONFIGURE_DEPENDS more/*.cc)
set(avx2_flags -mavx2 -mfma -mf16c)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512bw -mavx512vl -mbmi2)
foreach(isa avx2 avx512)
  jitkern_add_part(jitkern_${isa} ${intrinsic_sources})
  target_compile_definitions(jitkern_${isa} PRIVATE JITKERN_ISA=${isa})
  target_compile_options(jitkern_${isa} PRIVATE ${${isa}_flags})
endforeach()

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

add_library(jitkern_internal STATIC EXCLUDE_FROM_ALL ${jitkern_objects})
target_include_directories(jitkern_internal PUBLIC
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/jit/include)
target_compile_features(jitkern_internal PUBLIC cxx_std_20)
target_link_libraries(jitkern_internal PUBLIC
  ${jitkern_xbyak} ${jitkern_cpuinfo})
set_target_properties(jitkern_internal PROPERTIES LINKER_LANGUAGE CXX)
