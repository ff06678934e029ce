jitkern_add_suite(quant errors_test.cc experts_test.cc integer_test.cc pack_test.cc
                  product_test.cc values_test.cc weights.cc ../gemm/trial.cc)
jitkern_add_intrinsic_tests(quant)

foreach(isa avx2 avx512)
  add_test(NAME quant.${isa}.no_vnni
           COMMAND quant_test --isa=${isa} --gtest_brief=1)
  set_tests_properties(quant.${isa}.no_vnni PROPERTIES
    LABELS "suite;${isa}" SKIP_RETURN_CODE 77
    ENVIRONMENT JITKERN_DISABLE_FEATURES=avx_vnni,avx512_vnni)
endforeach()
