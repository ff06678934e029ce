// What the catalog knows of a built-in kernel. Calls by name, the C API, the
// command line and the benchmarks all work from this alone.
#ifndef JITKERN_HELPER_CATALOG_ENTRY_H_
#define JITKERN_HELPER_CATALOG_ENTRY_H_

#include <array>
#include <cstdint>
#include <span>
#include <variant>

#include "helper/catalog/signature.h"
#include "jit/base/kernel_list.h"

namespace jitkern::catalog {

constexpr int kMostSettings = 6;

// An attribute of a built-in kernel. A double holds a value of any kind.
struct Setting {
  enum Kind : uint8_t {
    kCount,        // an int from 1
    kFlag,         // 0 or 1
    kReal,         // finite as a float
    kNonNegative,  // the same, from 0
    kFraction,     // in [0, 1)
    kActivation,   // a KernelType, or its name
    kPool,         // a SeqPoolType, or its name
  };

  const char* name;
  Kind kind;
  double preset;
};

// What a kernel is looked up by.
using LookupAttr =
    std::variant<int64_t, lstm_attr_t, gru_attr_t, seq_pool_attr_t,
                 emb_seq_pool_attr_t, sgd_attr_t, matmul_attr_t>;

// Becomes whichever pointer a kernel's parameter is.
struct Address {
  template <class T>
  operator T*() const {
    return static_cast<T*>(data);
  }
  void* data;
};

// A call that has passed its checks. Operands, sizes and settings are numbered
// in the order in which the entry first mentions them.
struct Arguments {
  // Null if the operand was left out.
  Address operator[](int operand) const { return {data[operand]}; }
  // Its part at one index of the leading axes.
  Address Row(int operand, int64_t row) const {
    return {static_cast<char*>(data[operand]) + row * row_bytes[operand]};
  }
  template <class T = int>
  T setting(int index) const {
    if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(setting<int>(index));
    } else {
      return static_cast<T>(settings[index]);
    }
  }

  Precision precision;
  bool has_work;  // whether any output has an element
  int rows;       // the product of the leading axes
  int period;     // the product of those that an operand with `*` has
  int n;          // the last size to be named, or `rows` if none is
  std::array<int, kMostSizes> sizes;
  void* data[kMostOperands];
  int64_t row_bytes[kMostOperands];
  double settings[kMostSettings];
  LookupAttr attr;
};

struct Entry {
  KernelType type;
  Signature signature;
  const char* summary;
  // A realistic shape, such as "rows=128 n=384", in the order in which people
  // give its sizes. A name that the signature lacks stands for `...`.
  const char* sample;
  std::span<const Setting> settings;
  // Whether an output may be an input whose shape reads the same.
  bool in_place;
  // Throws Error if the sizes and settings do not go together.
  LookupAttr (*make_attr)(const Arguments&);
  uint8_t attr_index;  // which alternative that gives
  // Calls an implementation of the kernel; one for each Precision.
  void (*run[2])(Function, const Arguments&);
};

// In the order of kBuiltInKernels.
extern const std::array<Entry, std::size(kBuiltInKernels)> kEntries;

}  // namespace jitkern::catalog

#endif  // JITKERN_HELPER_CATALOG_ENTRY_H_
