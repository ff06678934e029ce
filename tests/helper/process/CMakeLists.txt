# These tests measure and limit memory, which sanitizers would distort.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
jitkern_add_suite(process ${sources} small_stack.cc ISAS best)

add_library(plugin_shared MODULE plugin.cc)
target_link_libraries(plugin_shared PRIVATE jitkern_shared)
add_library(plugin_static MODULE plugin.cc)
target_link_libraries(plugin_static PRIVATE jitkern_internal)
target_link_options(plugin_static PRIVATE LINKER:-z,nodelete)
target_include_directories(plugin_shared PRIVATE ${PROJECT_SOURCE_DIR})

add_dependencies(process_test plugin_shared plugin_static)
target_link_libraries(process_test PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(process_test PRIVATE
  SHARED_PLUGIN="$<TARGET_FILE:plugin_shared>"
  STATIC_PLUGIN="$<TARGET_FILE:plugin_static>")
