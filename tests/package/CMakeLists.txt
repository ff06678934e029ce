# What a user gets: the headers, the binaries and the installed package.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  return()
endif()

# The shared library as BUILD_SHARED_LIBS makes it, from the same objects.
add_library(jitkern_shared SHARED ${jitkern_objects})
foreach(property LINKER_LANGUAGE LINK_LIBRARIES LINK_OPTIONS
                 INTERFACE_INCLUDE_DIRECTORIES)
  get_target_property(value jitkern ${property})
  set_property(TARGET jitkern_shared PROPERTY ${property} ${value})
endforeach()
# As if from a parent project. package.host shows that they have no effect.
target_link_options(jitkern_shared BEFORE PRIVATE
  -Ofast -ffast-math -funsafe-math-optimizations)

foreach(check headers exports isa_objects installed parent_flags fetched)
  add_test(NAME package.${check}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${check})
  set_property(TEST package.${check} PROPERTY ENVIRONMENT
    SOURCE=${PROJECT_SOURCE_DIR} BUILD=${PROJECT_BINARY_DIR}
    CXX=${CMAKE_CXX_COMPILER} SHARED_LIBRARY=$<TARGET_FILE:jitkern_shared>
    ARCHIVE=$<TARGET_FILE:jitkern_internal>
    EXPECTED=$<TARGET_FILE:package_outside>)
endforeach()
set_tests_properties(package.fetched PROPERTIES COST 1000)  # start it first

# The outside program, built inside, prints what the others must print.
add_executable(package_outside consumer/outside.cc)
target_link_libraries(package_outside PRIVATE jitkern_shared ${jitkern_xbyak})
set_target_properties(package_outside PROPERTIES CXX_STANDARD 11)

add_executable(package_host consumer/host.cc)
add_executable(package_released released/binary_interface.cc released/program.cc)
# Its initialisers leave out the fields that later releases append.
target_compile_options(package_released PRIVATE -Wno-missing-field-initializers)
foreach(program host released)
  target_link_libraries(package_${program} PRIVATE jitkern_shared)
  set_target_properties(package_${program} PROPERTIES CXX_STANDARD 17)
  add_test(NAME package.${program} COMMAND package_${program})
endforeach()

include(manual.cmake)

find_program(NUMPY_PYTHON python3 HINTS /usr/bin)
execute_process(COMMAND ${NUMPY_PYTHON} -c "import numpy"
                RESULT_VARIABLE lacks_numpy ERROR_QUIET)
add_test(NAME example.from_numpy COMMAND ${NUMPY_PYTHON}
         ${PROJECT_SOURCE_DIR}/examples/calls/from_numpy.py
         $<TARGET_FILE:jitkern_shared>)
if(lacks_numpy)
  set_tests_properties(example.from_numpy PROPERTIES DISABLED ON)
endif()
