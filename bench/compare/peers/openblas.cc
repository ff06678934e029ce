// OpenBLAS, which has no interface for packed weights.
#include <cblas.h>

#include <sstream>

#include "bench/compare/peers/cblas_entries.h"

void Enter(const compare::Problem& p, compare::Entries& entries) {
  compare::EnterCblas(p, entries);
}

void GetVersion(std::string& version) {
  std::string name;
  std::istringstream(openblas_get_config()) >> name >> version;
}
