file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(jitkern_cli ${sources})
# It shows what the library hides, such as code for another CPU.
target_link_libraries(jitkern_cli PRIVATE jitkern_internal CLI11::CLI11)
set_target_properties(jitkern_cli PROPERTIES OUTPUT_NAME jitkern)
# Parsing arguments needs no speed, and optimising CLI11 takes long.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS jitkern_cli)
