# llama.cpp reads the file and tokenizes. Its structs change between versions, so
# each installation of it gets a program of its own: llm_<folder>.
set(JITKERN_LLAMA_PREFIXES "" CACHE STRING "Installations of llama.cpp")

foreach(prefix IN LISTS JITKERN_LLAMA_PREFIXES)
  if(NOT EXISTS ${prefix}/lib/libllama.so)
    continue()
  endif()
  find_package(nlohmann_json REQUIRED)
  cmake_path(GET prefix FILENAME name)
  add_library(llm_${name}_parts STATIC EXCLUDE_FROM_ALL
    compare.cc decoder.cc llama_cpp.cc model_file.cc weights.cc)
  target_include_directories(llm_${name}_parts SYSTEM PUBLIC ${prefix}/include)
  target_link_libraries(llm_${name}_parts PUBLIC jitkern::jitkern
    ${prefix}/lib/libllama.so ${prefix}/lib/libggml-base.so
    PRIVATE nlohmann_json::nlohmann_json)
  # The one way to decode that all its versions have is deprecated in the newest.
  target_compile_options(llm_${name}_parts PRIVATE -Wno-deprecated-declarations)
  # conda-forge's build needs the C++ and OpenMP runtimes that lie beside it.
  target_compile_options(llm_${name}_parts PUBLIC -fopenmp)
  target_link_options(llm_${name}_parts INTERFACE -fopenmp
    LINKER:--allow-shlib-undefined)

  add_executable(llm_${name} EXCLUDE_FROM_ALL main.cc)
  target_compile_options(llm_${name} PRIVATE -O1)
  add_executable(llm_${name}_check EXCLUDE_FROM_ALL
    ${PROJECT_SOURCE_DIR}/tests/examples/llm/check.cc)
  target_include_directories(llm_${name}_check PRIVATE ${PROJECT_SOURCE_DIR})
  add_executable(llm_${name}_quantize EXCLUDE_FROM_ALL quantize.cc)
  foreach(program llm_${name} llm_${name}_check llm_${name}_quantize)
    target_link_libraries(${program} PRIVATE llm_${name}_parts)
  endforeach()
endforeach()
