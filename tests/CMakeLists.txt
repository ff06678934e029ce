# Each folder with *_test.cc files, at any depth, is a suite: the *.cc files of
# a/b/ become the program b_test, which ctest runs once for each instruction
# set. A folder that needs more has a CMakeLists.txt of its own, which calls
# jitkern_add_suite.

find_package(GTest REQUIRED)

# The code under test is optimised in full; the tests need only compile quickly.
string(REPLACE -O3 -O1 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC
  jitkern_internal GTest::gmock GTest::gtest Threads::Threads)

add_custom_target(suites)

# jitkern_add_suite(<name> <sources>... [ISAS <scalar|avx2|avx512|best>...]
#                   [LABELS <label>...])
function(jitkern_add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite "" "" "ISAS;LABELS")
  if(NOT suite_ISAS)
    set(suite_ISAS scalar avx2 avx512)
  endif()
  add_executable(${name}_test ${suite_UNPARSED_ARGUMENTS})
  add_dependencies(suites ${name}_test)
  target_link_libraries(${name}_test PRIVATE test_support)
  set_target_properties(${name}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  foreach(isa IN LISTS suite_ISAS)
    string(REPLACE best "" cap ${isa})
    add_test(NAME ${name}.${isa}
             COMMAND ${name}_test --isa=${cap} --gtest_brief=1)
    set_tests_properties(${name}.${isa} PROPERTIES
      LABELS "suite;${isa};${suite_LABELS}" SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

# Without generated code, the same tests reach the intrinsics.
function(jitkern_add_intrinsic_tests name)
  foreach(isa avx2 avx512)
    add_test(NAME ${name}.${isa}.intrinsic
             COMMAND ${name}_test --isa=${isa} --no-jit --gtest_brief=1)
    set_tests_properties(${name}.${isa}.intrinsic PROPERTIES
      LABELS "suite;${isa}" SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

file(GLOB_RECURSE markers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     */*_test.cc */CMakeLists.txt)
list(TRANSFORM markers REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
list(FILTER folders EXCLUDE REGEX package/consumer)  # a project of its own
foreach(folder IN LISTS folders)
  if(${folder}/CMakeLists.txt IN_LIST markers)
    add_subdirectory(${folder})
  else()
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
    cmake_path(GET folder FILENAME name)
    jitkern_add_suite(${name} ${sources})
  endif()
endforeach()

# Any machine can run the code of every tuning row.
set(table ${PROJECT_SOURCE_DIR}/jit/target/tuning.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
file(READ ${table} rows)
string(REGEX MATCHALL "= {\"[a-z0-9_]+" rows "${rows}")
list(TRANSFORM rows REPLACE ".*\"" "")
if(NOT rows)
  message(FATAL_ERROR "Found no row in ${table}")
endif()
foreach(row IN LISTS rows)
  foreach(isa avx2 avx512)
    add_test(NAME tuning.${row}.${isa}.gemm
             COMMAND gemm_test --isa=${isa} --cases=200 --gtest_brief=1
                     --gtest_filter=Gemm.IsAccurate*:Gemm.Reproducible*)
    add_test(NAME tuning.${row}.${isa}.kernels
             COMMAND kernels_test --isa=${isa} --cases=1500 --gtest_brief=1
                     --gtest_filter=Cases.Drawn)
    set_tests_properties(tuning.${row}.${isa}.gemm tuning.${row}.${isa}.kernels
      PROPERTIES ENVIRONMENT JITKERN_TUNING=${row} SKIP_RETURN_CODE 77)
  endforeach()
endforeach()

add_test(NAME layout COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layout.sh
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# A cap on a modern CPU cannot show an instruction that leaked past it. A CPU
# that lacks the instruction can. The tests of huge graphs are left out: they
# take half of their suite's time, on the kernels that small graphs use.
find_program(QEMU qemu-x86_64)
function(jitkern_add_emulated_cpu model isa)
  foreach(suite IN LISTS ARGN)
    add_test(NAME qemu.${model}.${suite}
             COMMAND ${QEMU} -cpu ${model} $<TARGET_FILE:${suite}_test>
                     --detects=${isa} --quick --gtest_brief=1
                     --gtest_filter=-Limits.*:Stack.Stays*)
    set_tests_properties(qemu.${model}.${suite} PROPERTIES LABELS qemu)
  endforeach()
endfunction()
if(QEMU)
  # One model of each instruction set runs the other suites too.
  set(others attention calls gemm graph layers quant)
  jitkern_add_emulated_cpu(Nehalem scalar kernels ${others})
  jitkern_add_emulated_cpu(SandyBridge scalar kernels)
  jitkern_add_emulated_cpu(Haswell,-xsave scalar kernels)
  jitkern_add_emulated_cpu(Haswell,-fma scalar kernels)
  jitkern_add_emulated_cpu(Haswell avx2 kernels ${others})
  jitkern_add_emulated_cpu(EPYC avx2 kernels)
endif()

# QEMU has no AVX-512. Bochs has, but is some 200 times slower than hardware, so
# these take only a part of each suite, and run only under `ctest -C Emulated`.
function(jitkern_add_bochs_test suite seconds)
  add_test(NAME bochs.${suite} CONFIGURATIONS Emulated
           COMMAND ${PROJECT_SOURCE_DIR}/tools/run-avx512
                   $<TARGET_FILE:${suite}_test> --detects=avx512 --quick
                   --gtest_brief=1 ${ARGN})
  # ctest starts the longest first.
  set_tests_properties(bochs.${suite} PROPERTIES LABELS bochs COST ${seconds})
endfunction()
# The tests that are named below meet the faults in docs/building.md, or are slow.
jitkern_add_bochs_test(kernels 70 --cases=2500
                       --gtest_filter=Cases.Drawn:KnownValues*)
jitkern_add_bochs_test(gemm 50 --gtest_filter=-Pack.RoundsToNearest*)
jitkern_add_bochs_test(ir 20 --cases=50 --gtest_filter=-*.RoundsToEvenAndSaturates/0)
jitkern_add_bochs_test(graph 130 --cases=10
                       --gtest_filter=-Limits.*:Stack.*:*UsesAllThreads*)
jitkern_add_bochs_test(calls 15)
jitkern_add_bochs_test(quant 70)
jitkern_add_bochs_test(attention 40
  --gtest_filter=-Rope.TurnsStrided*:Converter.RoundsToTheNearest*)
jitkern_add_bochs_test(layers 20)
