// A plugin that uses jitkern, for a host to load and unload.
#include "tests/support/probe.h"

// How many kernels the library has generated, or -1 for a wrong result.
extern "C" int64_t UsePlugin() {
  const bool works = jitkern::test::Probe(57).Works();
  return works ? jitkern::Stats().kernels_generated : -1;
}
