# Compiles and runs each ```cpp block of the README. A block without a main() is
# the body of one, after its #include lines.

set(readme ${PROJECT_SOURCE_DIR}/README.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${readme})
file(READ ${readme} rest)

set(number 0)
while(rest MATCHES "```cpp\n(([^`]|`[^`])*)```(.*)")
  set(code "${CMAKE_MATCH_1}")
  set(rest "${CMAKE_MATCH_3}")
  math(EXPR number "${number} + 1")
  if(NOT code MATCHES "int main\\(")
    string(REGEX MATCHALL "#include[^\n]*\n" includes "${code}")
    string(REGEX REPLACE "#include[^\n]*\n" "" body "${code}")
    string(CONCAT code ${includes} "int main() {\n${body}}\n")
  endif()
  file(CONFIGURE OUTPUT readme_${number}.cc CONTENT "@code@" @ONLY)
  add_executable(readme_${number}
                 ${CMAKE_CURRENT_BINARY_DIR}/readme_${number}.cc)
  target_link_libraries(readme_${number} PRIVATE jitkern_shared)
  set_target_properties(readme_${number} PROPERTIES
    CXX_STANDARD 17 EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME readme.${number} COMMAND readme_${number})
endwhile()
