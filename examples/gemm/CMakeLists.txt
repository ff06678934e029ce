find_package(OpenMP COMPONENTS CXX QUIET)
if(NOT OpenMP_CXX_FOUND)
  return()
endif()

add_executable(openmp_layer openmp_layer.cc)
target_link_libraries(openmp_layer PRIVATE jitkern::jitkern OpenMP::OpenMP_CXX)
add_test(NAME example.openmp_layer COMMAND openmp_layer)
set_tests_properties(example.openmp_layer PROPERTIES
  ENVIRONMENT OMP_NUM_THREADS=3
  PASS_REGULAR_EXPRESSION "3 threads give the same bits as one")
