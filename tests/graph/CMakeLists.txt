file(GLOB sources CONFIGURE_DEPENDS *.cc)
jitkern_add_suite(graph ${sources} ../kernels/oracle.cc)
