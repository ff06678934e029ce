# The package `jitkern`, as the target jitkern_python and the component python.

find_package(Python 3.10 COMPONENTS Interpreter Development.Module NumPy
             ${SKBUILD_SABI_COMPONENT})
jitkern_require(Python_FOUND "Python's headers and NumPy's"
                "apt install python3-dev; pip install numpy")
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3 CONFIG QUIET)
jitkern_require(nanobind_FOUND "nanobind 3" "pip install nanobind")

file(GLOB sources CONFIGURE_DEPENDS src/*.cc)
nanobind_add_module(jitkern_python NB_DOMAIN jitkern NB_SUPPRESS_WARNINGS
                    NOMINSIZE STABLE_ABI ${sources})
# nanobind's -Os slows a small call, and -O3 only adds size.
target_compile_options(jitkern_python PRIVATE $<$<CONFIG:Release>:-O2>)
set_target_properties(jitkern_python PROPERTIES
  OUTPUT_NAME _core EXCLUDE_FROM_ALL ON)
get_target_property(nanobind_library jitkern_python LINK_LIBRARIES)
set_target_properties(${nanobind_library} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(jitkern_python PRIVATE
  jitkern::jitkern Python::NumPy Threads::Threads)
# The process may hold another copy of the library, of another version.
target_link_options(jitkern_python PRIVATE LINKER:--exclude-libs,ALL
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/hidden-templates.map)

set(package DESTINATION jitkern COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS jitkern_python ${package})
install(DIRECTORY jitkern/ ${package} PATTERN __pycache__ EXCLUDE)
if(SKBUILD)
  # The licences of the code that the wheel embeds. tools/wheels.sh adds those
  # of the libraries that it links in.
  set(notices COMPONENT python DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
  file(GLOB nanobind_notice ${NB_DIR}/../nanobind-*/licenses/LICENSE)
  install(FILES ${nanobind_notice} ${notices} RENAME nanobind)
  file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h robin_map)
  string(REGEX REPLACE "#ifndef.*" "" robin_map_notice "${robin_map}")
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map "${robin_map_notice}")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/robin-map ${notices})
  if(JITKERN_NOTICES)
    install(DIRECTORY ${JITKERN_NOTICES}/ ${notices})
  endif()
endif()
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
          COMMAND [[${Python_EXECUTABLE}]] -B
          [[${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py]]
          \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")"
        COMPONENT python EXCLUDE_FROM_ALL)
