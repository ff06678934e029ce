# Uses an installed jitkern, or fetches the one at JITKERN_URL.
cmake_minimum_required(VERSION 3.21)
project(outside CXX)

if(JITKERN_URL)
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

add_executable(outside outside.cc)
set_target_properties(outside PROPERTIES CXX_STANDARD 11)
target_link_libraries(outside PRIVATE jitkern::jitkern)
