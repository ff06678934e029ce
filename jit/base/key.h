#ifndef JITKERN_JIT_BASE_KEY_H_
#define JITKERN_JIT_BASE_KEY_H_

#include <cstdint>
#include <string>

#include "jit/base/kernel_list.h"
#include "jitkern/tensor.h"

namespace jitkern {

// The activations of an LSTM or GRU cell.
struct CellKey {
  KernelType gate = kNone;
  KernelType cand = kNone;
  KernelType cell = kNone;
  bool peephole = false;

  bool operator==(const CellKey&) const = default;
};

// All that generated code is specialised on. A kernel leaves the fields that
// it has no use for at their defaults.
struct Key {
  // Past this, a loop's set-up is lost in its work, so all widths share one
  // kernel, which has kAnyLongWidth and reads the width from its arguments.
  static constexpr int64_t kWidestSpecialised = 4096;
  static constexpr int64_t kAnyLongWidth = -1;
  // Past this, widths that the quota turns down share one with kAnyShortWidth.
  static constexpr int64_t kWidestUnshared = 64;
  static constexpr int64_t kAnyShortWidth = -2;

  bool has_width() const { return width >= 0; }
  // The bounds of the widths that the kernel is called with.
  int64_t min_width() const {
    if (has_width()) return width;
    return width == kAnyLongWidth ? kWidestSpecialised : kWidestUnshared;
  }
  int64_t max_width() const {
    if (has_width()) return width;
    return width == kAnyLongWidth ? INT64_MAX : kWidestSpecialised;
  }

  KernelType type = kNone;
  Precision precision = Precision::kFloat;
  bool packed = false;  // MatMul
  int64_t width = 0;    // n, d, w, len or tags
  int m = 0;            // MatMul
  int k = 0;            // MatMul
  SeqPoolType pool = kNonePoolType;
  CellKey cell = {};

  bool operator==(const Key&) const = default;
};

constexpr int ElementBytes(Precision precision) {
  return precision == Precision::kFloat ? sizeof(float) : sizeof(double);
}

constexpr DType DTypeOf(Precision precision) {
  return precision == Precision::kFloat ? DType::kF32 : DType::kF64;
}

// A name that no other key has, fit for a file or a symbol: "VAdd_f32_57".
std::string Describe(const Key& key);

}  // namespace jitkern

#endif  // JITKERN_JIT_BASE_KEY_H_
