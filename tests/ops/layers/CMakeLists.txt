jitkern_add_suite(layers chain_test.cc conv_test.cc recurrent_test.cc winograd_test.cc)
jitkern_add_intrinsic_tests(layers)
