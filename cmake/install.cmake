# Install rules, the CMake and pkg-config packages, and the archive.

include(CMakePackageConfigHelpers)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/jitkern)
set(pc_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(NOT BUILD_SHARED_LIBS)
  # A C program is linked by the C driver, which leaves these out.
  target_link_libraries(jitkern INTERFACE
    $<$<LINK_LANGUAGE:C>:stdc++> $<$<LINK_LANGUAGE:C>:m>)
  set(pc_requires libcpuinfo)
  set(pc_libraries " -lstdc++ -lm")
endif()

install(TARGETS jitkern EXPORT jitkern)
install(DIRECTORY jit/include/ TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/jitkern)
install(EXPORT jitkern NAMESPACE jitkern:: FILE jitkern-targets.cmake
        DESTINATION ${config_folder})

configure_file(cmake/jitkern-config.cmake.in jitkern-config.cmake @ONLY)
write_basic_package_version_file(jitkern-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/jitkern-config.cmake
              ${PROJECT_BINARY_DIR}/jitkern-config-version.cmake
              cmake/jitkern-standard.cmake
        DESTINATION ${config_folder})

# Relative to the .pc file, so that the installed tree can be moved.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/jitkern.pc.in jitkern.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/jitkern.pc DESTINATION ${pc_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SYSTEM_NAME linux-x86_64)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/[.]git/" "^${PROJECT_SOURCE_DIR}/build/")
  include(CPack)
endif()
