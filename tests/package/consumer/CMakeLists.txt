# Uses an installed jitkern, or fetches the one at JITKERN_URL.
cmake_minimum_required(VERSION 3.21)
project(outside CXX)

if(JITKERN_URL)
  # What cpuinfo's own CMake package defines.
  find_library(CPUINFO_LIBRARY cpuinfo REQUIRED)
  add_library(cpuinfo::cpuinfo INTERFACE IMPORTED)
  target_link_libraries(cpuinfo::cpuinfo INTERFACE ${CPUINFO_LIBRARY})

  include(FetchContent)
  FetchContent_Declare(jitkern GIT_REPOSITORY ${JITKERN_URL} GIT_TAG main)
  FetchContent_MakeAvailable(jitkern)
  get_directory_property(extras DIRECTORY ${jitkern_SOURCE_DIR} SUBDIRECTORIES)
  if(extras)
    message(FATAL_ERROR "A subproject should build the library alone: ${extras}")
  endif()
else()
  find_package(jitkern 0.1 REQUIRED)
endif()

# If subnormals are flushed, these programs' own flags are then not the cause.
add_link_options(-fno-fast-math)

add_executable(host host.cc)
target_link_libraries(host PRIVATE jitkern::jitkern)

add_executable(outside outside.cc)
target_compile_options(outside PRIVATE -fexceptions)
set_target_properties(outside PROPERTIES CXX_STANDARD 11)
target_link_libraries(outside PRIVATE jitkern::jitkern)
