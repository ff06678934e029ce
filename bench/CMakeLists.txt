add_subdirectory(schedule)

find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  message(STATUS "No Google Benchmark: the benchmarks are not built")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(jitkern_bench ${sources})
target_link_libraries(jitkern_bench PRIVATE jitkern_workload benchmark::benchmark)
