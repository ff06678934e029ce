add_executable(feed_forward feed_forward.cc)
target_link_libraries(feed_forward PRIVATE jitkern::jitkern)
add_test(NAME example.feed_forward COMMAND feed_forward)
set_tests_properties(example.feed_forward PROPERTIES
  PASS_REGULAR_EXPRESSION "3 kernels.*20 tokens give \\[20, 64\\]")
