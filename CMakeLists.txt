cmake_minimum_required(VERSION 3.21)

file(STRINGS jit/include/jitkern/version.h version_lines
     REGEX "^#define JITKERN_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_numbers "${version_lines}")
list(JOIN version_numbers . version)
project(jitkern VERSION ${version} LANGUAGES CXX
        DESCRIPTION "x86 inference kernels, generated at run time")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/library.cmake)

option(JITKERN_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})
if(JITKERN_INSTALL)
  include(cmake/install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/programs.cmake)
endif()
