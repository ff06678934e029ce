// From attributes to cache keys. Making a key is also where an attribute is
// checked; it is inline because it runs on every lookup.
#ifndef JITKERN_HELPER_RUNTIME_KEYS_H_
#define JITKERN_HELPER_RUNTIME_KEYS_H_

#include <cstdint>

#include "jit/base/error.h"
#include "jit/base/key.h"

namespace jitkern {

inline int64_t CheckedSize(KernelType type, Precision precision,
                           const char* field, int64_t size) {
  if (size < 0 || size > INT32_MAX) [[unlikely]] {
    CheckSize(KernelName(type), field, size);
    CheckBytes(KernelName(type), field, {size}, ElementBytes(precision));
  }
  return size;
}

KernelType CheckedActivation(KernelType type, const char* field,
                             KernelType activation);
SeqPoolType CheckedPool(KernelType type, const char* field, SeqPoolType pool);

// The key of a kernel that is specialised on its width, named `field`, alone.
inline Key WidthKey(KernelType type, Precision precision, const char* field,
                    int64_t width) {
  return {.type = type,
          .precision = precision,
          .width = CheckedSize(type, precision, field, width)};
}

// Whether a kernel that is looked up by a size can read it at the call instead.
constexpr bool TakesAnyWidth(KernelType type) {
  return type != kCRFDecoding && type != kRoPE && type != kRoPEInterleaved;
}

inline Key MakeKey(KernelType type, Precision precision, int64_t n) {
  if (type == kNCHW16CMulNC) return {.type = type, .precision = precision};
  if (type == kCRFDecoding) return WidthKey(type, precision, "tags", n);
  Key key = WidthKey(type, precision, type == kVBroadcast ? "len" : "n", n);
  if ((type == kRoPE || type == kRoPEInterleaved) && n % 2 != 0) {
    Fail({KernelName(type), ": n = ", n, " is odd"});
  }
  if (n > Key::kWidestSpecialised && TakesAnyWidth(type)) {
    key.width = Key::kAnyLongWidth;
  }
  return key;
}

inline Key MakeKey(KernelType type, Precision precision,
                   const gru_attr_t& attr) {
  Key key = WidthKey(type, precision, "d", attr.d);
  key.cell.gate = CheckedActivation(type, "act_gate", attr.act_gate);
  key.cell.cand = CheckedActivation(type, "act_cand", attr.act_cand);
  return key;
}

inline Key MakeKey(KernelType type, Precision precision,
                   const lstm_attr_t& attr) {
  Key key = MakeKey(type, precision,
                    gru_attr_t(attr.d, attr.act_gate, attr.act_cand));
  key.cell.cell = CheckedActivation(type, "act_cell", attr.act_cell);
  key.cell.peephole = attr.use_peephole;
  return key;
}

inline Key MakeKey(KernelType type, Precision precision,
                   const seq_pool_attr_t& attr) {
  Key key = WidthKey(type, precision, "w", attr.w);
  key.pool = CheckedPool(type, "type", attr.type);
  return key;
}

inline Key MakeKey(KernelType type, Precision precision,
                   const emb_seq_pool_attr_t& attr) {
  Key key = WidthKey(type, precision, "table_width", attr.table_width);
  key.pool = CheckedPool(type, "pool_type", attr.pool_type);
  return key;
}

inline Key MakeKey(KernelType type, Precision precision,
                   const sgd_attr_t& attr) {
  const Key key = WidthKey(type, precision, "param_width", attr.param_width);
  if (attr.grad_width != attr.param_width) {
    Fail({"Sgd: grad_width = ", attr.grad_width,
          " differs from param_width = ", attr.param_width});
  }
  return key;
}

// Throws for a negative extent, or a matrix too large to address.
void CheckMatMul(const matmul_attr_t& attr, Precision precision);

inline Key MakeKey(KernelType type, Precision precision,
                   const matmul_attr_t& attr) {
  constexpr unsigned kSurelyAddressable = 1U << 29;
  if (static_cast<unsigned>(attr.m | attr.n | attr.k) >= kSurelyAddressable) {
    CheckMatMul(attr, precision);
  }
  return {.type = type,
          .precision = precision,
          .packed = attr.packed_weight != nullptr,
          .width = attr.n,
          .m = attr.m,
          .k = attr.k};
}

}  // namespace jitkern

#endif  // JITKERN_HELPER_RUNTIME_KEYS_H_
