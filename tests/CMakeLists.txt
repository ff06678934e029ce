# Each folder here is a suite: its *.cc files become the program <folder>_test,
# which ctest runs once for each instruction set. A folder that needs more has a
# CMakeLists.txt of its own, which calls jitkern_add_suite.

find_package(GTest REQUIRED)

# The code under test is optimised in full; the tests need only compile quickly.
string(REPLACE -O3 -O1 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC
  jitkern_internal GTest::gmock GTest::gtest Threads::Threads)

# jitkern_add_suite(<name> <sources>... [ISAS <scalar|avx2|avx512>...])
function(jitkern_add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite "" "" ISAS)
  if(NOT suite_ISAS)
    set(suite_ISAS scalar avx2 avx512)
  endif()
  add_executable(${name}_test ${suite_UNPARSED_ARGUMENTS})
  target_link_libraries(${name}_test PRIVATE test_support)
  set_target_properties(${name}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  foreach(isa IN LISTS suite_ISAS)
    add_test(NAME ${name}.${isa}
             COMMAND ${name}_test --isa=${isa} --gtest_brief=1)
    set_tests_properties(${name}.${isa} PROPERTIES
      LABELS "suite;${isa}" SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

file(GLOB markers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     */*_test.cc */CMakeLists.txt)
list(TRANSFORM markers REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  if(${folder}/CMakeLists.txt IN_LIST markers)
    add_subdirectory(${folder})
  else()
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
    jitkern_add_suite(${folder} ${sources})
  endif()
endforeach()
