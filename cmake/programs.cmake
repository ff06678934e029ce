# What a top-level build has besides the library.

option(BUILD_TESTING "Build the tests, and the benchmarks and examples" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra)
find_package(Threads REQUIRED)

add_subdirectory(cli)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
