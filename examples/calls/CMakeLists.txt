add_executable(custom_add custom_add.cc)
target_link_libraries(custom_add PRIVATE jitkern::jitkern)
add_test(NAME example.custom_add COMMAND custom_add)
set_tests_properties(example.custom_add PROPERTIES
  PASS_REGULAR_EXPRESSION "f32: 10 10.5 11 11.5\ni32: 10 12 14 16")
