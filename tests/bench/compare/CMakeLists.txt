# The parts of bench/compare that need no peer.
set(sources families.cc oracle.cc our_kernels.cc race.cc weights.cc workload.cc)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/bench/compare/)
jitkern_add_suite(compare compare_test.cc ${sources} ISAS best)
