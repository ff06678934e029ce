# The first file's threads race to start the library.
jitkern_add_suite(threads threads_test.cc operations_test.cc parallel_test.cc ISAS best)
add_test(NAME threads.precompiled COMMAND threads_test --no-jit --gtest_brief=1
         --gtest_filter=OnThreads.*)
set_tests_properties(threads.precompiled PROPERTIES LABELS suite)
