#include "jit/base/kernel_list.h"

namespace jitkern {
namespace {

template <class T>
Function FindIn(const KernelTable<T>& table, KernelType type) {
  switch (type) {
#define JITKERN_CASE(name) \
  case k##name:            \
    return reinterpret_cast<Function>(table.name);
    JITKERN_FOR_EACH_KERNEL(JITKERN_CASE)
#undef JITKERN_CASE
    case kNone:
      break;
  }
  return nullptr;
}

}  // namespace

Function Find(const KernelTables& tables, KernelType type,
              Precision precision) {
  return precision == Precision::kFloat ? FindIn(tables.floats, type)
                                        : FindIn(tables.doubles, type);
}

const char* BuiltInName(KernelType type) {
  switch (type) {
#define JITKERN_CASE(name) \
  case k##name:            \
    return "k" #name;
    JITKERN_FOR_EACH_KERNEL(JITKERN_CASE)
#undef JITKERN_CASE
    case kNone:
      break;
  }
  return nullptr;
}

}  // namespace jitkern
