// Finds built-in and registered kernels, without a lock or an allocation.
#ifndef JITKERN_HELPER_CATALOG_REGISTRY_H_
#define JITKERN_HELPER_CATALOG_REGISTRY_H_

#include <atomic>
#include <string_view>
#include <vector>

#include "helper/catalog/entry.h"
#include "jitkern/catalog.h"

namespace jitkern::catalog {

// One version of a kernel. What it points to lives until the process ends.
struct Kernel {
  explicit operator bool() const { return type != kNone; }
  const char* name() const;
  int version() const { return user != nullptr ? user->version : 1; }
  // All but the implementations, so it does not start the runtime.
  const KernelDeclaration& declaration() const;

  KernelType type = kNone;
  const Entry* built_in = nullptr;  // exactly one of these two is set
  const Operator* user = nullptr;
  // The cache of declaration().
  std::atomic<const KernelDeclaration*>* info = nullptr;
};

// False if there is none. A user's kernel hides a built-in one of its name.
Kernel TryFind(std::string_view name, int version = kNewestVersion);
Kernel TryFind(KernelType type, int version = kNewestVersion);

// Throw an Error of code kNotFound, which suggests the nearest name.
Kernel Find(std::string_view name, int version = kNewestVersion);
Kernel Find(KernelType type, int version = kNewestVersion);

// By id, then version, without the built-in kernels whose names users took.
std::vector<Kernel> AllKernels();
std::vector<std::string_view> KernelNames();

}  // namespace jitkern::catalog

#endif  // JITKERN_HELPER_CATALOG_REGISTRY_H_
