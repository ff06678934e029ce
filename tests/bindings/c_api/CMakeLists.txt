enable_language(C)

add_executable(c_api_test c_api_test.c)
target_link_libraries(c_api_test PRIVATE jitkern::jitkern)
target_compile_options(c_api_test PRIVATE -pedantic-errors)
# Linked as C++, which brings the sanitizers' libraries where they are on.
set_target_properties(c_api_test PROPERTIES
  C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
add_dependencies(suites c_api_test)
add_test(NAME c_api COMMAND c_api_test)
set_tests_properties(c_api PROPERTIES LABELS suite)
