#ifndef JITKERN_HELPER_CATALOG_INFO_H_
#define JITKERN_HELPER_CATALOG_INFO_H_

#include "helper/catalog/registry.h"
#include "jitkern/catalog.h"

namespace jitkern::catalog {

// All but the implementations, so it does not start the runtime. It lasts until
// the process ends.
const KernelDeclaration& Declaration(const Kernel& kernel);

}  // namespace jitkern::catalog

#endif  // JITKERN_HELPER_CATALOG_INFO_H_
