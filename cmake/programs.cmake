# What a top-level build has besides the library.

option(BUILD_TESTING "Build the tests, and the benchmarks and examples" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra)
find_package(Threads REQUIRED)

if(BUILD_TESTING)
  enable_testing()
endif()

find_package(CLI11 QUIET)
if(CLI11_FOUND)
  add_subdirectory(cli)
else()
  message(STATUS "No CLI11: the command line is not built")
endif()

if(BUILD_TESTING)
  add_subdirectory(examples)
  find_package(benchmark QUIET)
  if(benchmark_FOUND)
    add_subdirectory(bench)
  else()
    message(STATUS "No Google Benchmark: the benchmarks are not built")
  endif()
  add_subdirectory(tests)
endif()
