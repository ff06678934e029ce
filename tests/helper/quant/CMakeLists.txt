jitkern_add_suite(quant errors_test.cc integer_test.cc pack_test.cc product_test.cc
                  values_test.cc weights.cc ../gemm/trial.cc)

foreach(isa avx2 avx512)
  # Without generated code, the same tests reach the intrinsics.
  add_test(NAME quant.${isa}.intrinsic
           COMMAND quant_test --isa=${isa} --no-jit --gtest_brief=1)
  add_test(NAME quant.${isa}.no_vnni
           COMMAND quant_test --isa=${isa} --gtest_brief=1)
  set_tests_properties(quant.${isa}.intrinsic quant.${isa}.no_vnni PROPERTIES
    LABELS "suite;${isa}" SKIP_RETURN_CODE 77)
  set_tests_properties(quant.${isa}.no_vnni PROPERTIES
    ENVIRONMENT JITKERN_DISABLE_FEATURES=avx_vnni,avx512_vnni)
endforeach()
