file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(jitkern_bench ${sources} ../cli/sizes.cc ../cli/workload.cc)
target_link_libraries(jitkern_bench PRIVATE jitkern_internal benchmark::benchmark)
