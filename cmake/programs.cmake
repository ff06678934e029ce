# What a top-level build has besides the library.

option(BUILD_TESTING "Build the tests, and the benchmarks and examples" ON)
option(JITKERN_PYTHON "Offer the target jitkern_python" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)  # a target is one unit
add_compile_options(${jitkern_warnings})
find_package(Threads REQUIRED)

add_subdirectory(cli)

if(JITKERN_PYTHON)
  add_subdirectory(bindings/python)
endif()

find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_ep_c_api.h
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)
if(ONNXRUNTIME_INCLUDE_DIR)
  add_subdirectory(bindings/onnxruntime)
endif()

find_path(GGML_INCLUDE_DIR ggml-backend.h PATH_SUFFIXES ggml)
if(GGML_INCLUDE_DIR)
  add_subdirectory(bindings/ggml)
endif()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
