jitkern_add_suite(threads threads_test.cc ISAS best)
