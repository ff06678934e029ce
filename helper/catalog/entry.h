// The catalog's description of a built-in kernel. Calls by name, the command
// line and the benchmarks need nothing else to run the kernel.
#ifndef JITKERN_HELPER_CATALOG_ENTRY_H_
#define JITKERN_HELPER_CATALOG_ENTRY_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <variant>

#include "helper/catalog/signature.h"
#include "jit/base/kernel_list.h"

namespace jitkern::catalog {

constexpr int kMaxAttributes = 6;

// Declares an attribute of a built-in kernel. Values of every kind are stored
// as doubles.
struct AttributeSpec {
  enum Kind : uint8_t {
    kCount,        // an int, at least 1
    kFlag,         // 0 or 1
    kReal,         // finite as a float
    kNonNegative,  // the same, and at least 0
    kFraction,     // in [0, 1)
    kActivation,   // a KernelType, or its name
    kPool,         // a SeqPoolType, or its name
  };

  constexpr std::string_view ParameterName() const {
    return parameter.empty() ? name : parameter;
  }

  std::string_view name;
  Kind kind;
  double default_value;
  std::string_view parameter = {};  // the kernel's name for it, if that differs
};

// A kernel's attributes, held by value so that its entry can list them.
class AttributeList {
 public:
  constexpr AttributeList() = default;
  constexpr AttributeList(std::initializer_list<AttributeSpec> attributes) {
    for (const AttributeSpec& attribute : attributes)
      items_[size_++] = attribute;
  }

  constexpr bool empty() const { return size_ == 0; }
  constexpr size_t size() const { return size_; }
  constexpr const AttributeSpec& operator[](size_t i) const {
    return items_[i];
  }
  constexpr const AttributeSpec* begin() const { return items_; }
  constexpr const AttributeSpec* end() const { return items_ + size_; }

 private:
  size_t size_ = 0;
  AttributeSpec items_[kMaxAttributes] = {};
};

// The attr_type of any kernel: the argument of its lookup.
using LookupAttr =
    std::variant<int64_t, lstm_attr_t, gru_attr_t, seq_pool_attr_t,
                 emb_seq_pool_attr_t, sgd_attr_t, matmul_attr_t>;

// Converts to the pointer type of any parameter.
struct AnyPointer {
  template <class T>
  operator T*() const {
    return static_cast<T*>(data);
  }
  void* data;
};

// A call that has passed its checks. Operands, sizes and attributes are
// numbered in the order in which the entry first mentions them.
struct Arguments {
  // Null if the operand was left out.
  AnyPointer operator[](int operand) const { return {data[operand]}; }
  // The operand's slice at one index of the flattened leading axes.
  AnyPointer Row(int operand, int64_t row) const {
    return {static_cast<char*>(data[operand]) + row * row_bytes[operand]};
  }
  template <class T = int>
  T attribute(int index) const {
    if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(attribute<int>(index));
    } else {
      return static_cast<T>(attributes[index]);
    }
  }

  Precision precision;
  bool has_work;  // whether any output has an element
  int rows;       // the product of the leading axes
  int period;     // the product of the axes that `*` stands for
  int n;          // the signature's last size, or `rows` if it has none
  std::array<int, kMaxSizes> sizes;
  void* data[kMaxOperands];
  int64_t row_bytes[kMaxOperands];
  double attributes[kMaxAttributes];
  LookupAttr attr;
};

struct Entry {
  // Whether operand `output` may be operand `input` itself. Equal patterns mean
  // that each element is read at the place where it is written, which equal
  // shapes alone do not: think of a square matrix product.
  bool MayOverwrite(size_t output, size_t input) const {
    const Operand& a = signature.operands[output];
    const Operand& b = signature.operands[input];
    return in_place && input < signature.inputs && a.dtype == b.dtype &&
           a.has_leading == b.has_leading &&
           std::ranges::equal(a.axes, b.axes, {}, &Axis::Formula,
                              &Axis::Formula);
  }

  KernelType type;
  Signature signature;
  const char* summary;
  // A realistic shape, such as "rows=128 n=384", in the order in which people
  // give its sizes. A name that the signature lacks stands for `...`.
  const char* sample;
  // Whether an output may be an input with the same shape pattern.
  bool in_place;
  // Throws Error if the sizes and attributes are inconsistent.
  LookupAttr (*make_attr)(const Arguments&);
  // Calls an implementation of the kernel; one for each Precision.
  std::array<void (*)(Function, const Arguments&), 2> run;
  AttributeList attributes;
  // Bit i is set if even the f64 kernel takes attribute i as a float.
  uint8_t float_attributes = 0;
};

// In the order of kBuiltInKernels.
extern const std::array<Entry, std::size(kBuiltInKernels)> kEntries;

}  // namespace jitkern::catalog

#endif  // JITKERN_HELPER_CATALOG_ENTRY_H_
