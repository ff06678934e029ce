jitkern_add_suite(attention attention_test.cc errors_test.cc rows_test.cc storage_test.cc
  heads.cc)
jitkern_add_intrinsic_tests(attention)
