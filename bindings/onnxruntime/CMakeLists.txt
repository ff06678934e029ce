# The plugin for ONNX Runtime, which needs that project's headers and no library.

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(jitkern_onnxruntime MODULE ${sources})
target_include_directories(jitkern_onnxruntime SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(jitkern_onnxruntime PRIVATE jitkern::jitkern)
set_target_properties(jitkern_onnxruntime PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
# Nothing here is hot, and the headers are slow to optimise.
target_compile_options(jitkern_onnxruntime PRIVATE $<$<CONFIG:Release>:-O1>)
# The process may hold another copy of the library. Generated code and the fork
# handlers outlive the plugin.
target_link_options(jitkern_onnxruntime PRIVATE
  LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:-z,nodelete
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/hidden-templates.map)

if(JITKERN_INSTALL)
  install(TARGETS jitkern_onnxruntime DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
if(TARGET jitkern_python)
  add_dependencies(jitkern_python jitkern_onnxruntime)
  install(TARGETS jitkern_onnxruntime DESTINATION jitkern/onnxruntime
          COMPONENT python EXCLUDE_FROM_ALL)
endif()
