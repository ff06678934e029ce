# The benchmarks use these too, and need no CLI11.
set(workload sizes.cc workload.cc)
add_library(jitkern_workload STATIC EXCLUDE_FROM_ALL ${workload})
# The programs show what the library hides, such as code for another CPU.
target_link_libraries(jitkern_workload PUBLIC jitkern_internal)

find_package(CLI11 QUIET)
if(NOT CLI11_FOUND)
  message(STATUS "No CLI11: the command line is not built")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
list(REMOVE_ITEM sources ${workload})
add_executable(jitkern_cli ${sources})
target_link_libraries(jitkern_cli PRIVATE jitkern_workload CLI11::CLI11)
set_target_properties(jitkern_cli PROPERTIES OUTPUT_NAME jitkern)
# Parsing arguments needs no speed, and optimising CLI11 takes long.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS jitkern_cli)
