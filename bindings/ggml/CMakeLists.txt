# The plugin for llama.cpp, which needs ggml's public headers and no library.

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(jitkern_ggml MODULE ${sources})
target_include_directories(jitkern_ggml SYSTEM PRIVATE ${GGML_INCLUDE_DIR})
target_link_libraries(jitkern_ggml PRIVATE jitkern::jitkern Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(jitkern_ggml PROPERTIES OUTPUT_NAME ggml-jitkern
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(jitkern_ggml PRIVATE $<$<CONFIG:Release>:-O2>)
# What a preloaded library exports or needs replaces the host's own. The host
# keeps pointers into this one.
target_link_options(jitkern_ggml PRIVATE -static-libstdc++
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--gc-sections LINKER:-z,nodelete LINKER:--no-undefined)

if(JITKERN_INSTALL)
  install(TARGETS jitkern_ggml DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
if(TARGET jitkern_python)
  add_dependencies(jitkern_python jitkern_ggml)
  install(TARGETS jitkern_ggml DESTINATION jitkern/llama_cpp COMPONENT python EXCLUDE_FROM_ALL)
endif()
