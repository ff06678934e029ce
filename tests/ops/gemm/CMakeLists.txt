jitkern_add_suite(gemm errors_test.cc matmul_test.cc pack_test.cc planner_test.cc
                  product_test.cc trial.cc)

# Without generated code, the same tests reach the intrinsics.
foreach(isa avx2 avx512)
  add_test(NAME gemm.${isa}.intrinsic
           COMMAND gemm_test --isa=${isa} --no-jit --gtest_brief=1
                   --gtest_filter=Gemm.*:Pack.*)
  set_tests_properties(gemm.${isa}.intrinsic PROPERTIES
    LABELS "suite;${isa}" SKIP_RETURN_CODE 77)
endforeach()
