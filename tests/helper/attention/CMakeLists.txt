jitkern_add_suite(attention attention_test.cc errors_test.cc rows_test.cc heads.cc)

# Without generated code, the same tests reach the intrinsics.
foreach(isa avx2 avx512)
  add_test(NAME attention.${isa}.intrinsic
           COMMAND attention_test --isa=${isa} --no-jit --gtest_brief=1)
  set_tests_properties(attention.${isa}.intrinsic PROPERTIES
    LABELS "suite;${isa}" SKIP_RETURN_CODE 77)
endforeach()
