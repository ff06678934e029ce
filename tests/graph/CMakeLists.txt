file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
jitkern_add_suite(graph ${sources} support.cc wide.cc)

# The library is instrumented only if the flags ask for it: see docs/graphs.md.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_executable(graph_fuzzer EXCLUDE_FROM_ALL fuzz.cc)
  target_link_libraries(graph_fuzzer PRIVATE jitkern_internal)
  target_link_options(graph_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
