# Compiles and runs each ```cpp block of the manual that starts with its
# #include lines. The rest of such a block is the body of main().

function(jitkern_add_examples page)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
  file(READ ${page} rest)
  cmake_path(GET page STEM stem)
  set(number 0)
  while(rest MATCHES "```cpp\n(#include([^`]|`[^`])*)```(.*)")
    set(code "${CMAKE_MATCH_1}")
    set(rest "${CMAKE_MATCH_3}")
    math(EXPR number "${number} + 1")
    set(name manual_${stem}_${number})
    string(REGEX MATCHALL "#include[^\n]*\n" includes "${code}")
    string(REGEX REPLACE "#include[^\n]*\n" "" body "${code}")
    string(CONCAT code ${includes} "int main() {\n${body}}\n")
    file(CONFIGURE OUTPUT ${name}.cc CONTENT "@code@" @ONLY)
    add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
    target_link_libraries(${name} PRIVATE jitkern_shared)
    set_target_properties(${name} PROPERTIES
      CXX_STANDARD 17 EXPORT_COMPILE_COMMANDS OFF)
    add_test(NAME manual.${stem}.${number} COMMAND ${name})
  endwhile()
endfunction()

foreach(page README docs/quantized docs/attention docs/layers)
  jitkern_add_examples(${PROJECT_SOURCE_DIR}/${page}.md)
endforeach()
