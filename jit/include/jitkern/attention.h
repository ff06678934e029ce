// Fused attention, which never holds all the scores:
//
//   out = softmax(scale * Q * K^T + mask) * V
//
// and what fills its cache: Rope for the keys, and Converter for the values.
//
// Each class is immutable, cheap to copy, and usable on many threads at once.
// Its constructor generates all the code that it needs. Whatever is wrong with
// a description or an argument throws Error before anything is written.
#ifndef JITKERN_ATTENTION_H_
#define JITKERN_ATTENTION_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "jitkern/error.h"
#include "jitkern/executor.h"
#include "jitkern/tensor.h"
#include "jitkern/version.h"
#include "jitkern/weight_format.h"

namespace jitkern {

// Not part of the supported interface.
namespace internal {
class AttentionEngine;
}  // namespace internal

// The distances, in elements, between the rows of an array of heads. A row's
// own elements are neighbours. A stride of 0 repeats an input along that axis.
struct HeadStrides {
  // Leaves a stride as in [batch][token][head][size]: `head` is the size,
  // `token` is heads * size, and `batch` is tokens * `token`.
  static constexpr int64_t kDefault = INT64_MIN;

  int64_t token = kDefault;
  int64_t head = kDefault;
  int64_t batch = kDefault;
};

// What stays the same from call to call. Query i stands at position
// p = i + keys - queries.
struct AttentionDesc {
  int64_t heads = 1;
  // Divides `heads`; 0 for as many. Query head h uses key head
  // h / (heads / kv_heads).
  int64_t kv_heads = 0;
  int64_t head_size = 0;
  int64_t value_size = 0;  // 0 for head_size
  float scale = 0;         // 0 for 1 / sqrt(head_size)
  bool causal = false;     // hides the keys after p
  int64_t window = 0;      // hides the keys up to p - window; 0 is off
  float softcap = 0;       // c turns a score s into c * tanh(s / c); 0 is off
  DType kv = DType::kF32;  // of k and v: also kF16 or kBF16
  // kQ8_0 overrides `kv`. Sizes and strides are then whole blocks of 32.
  WeightFormat kv_format = WeightFormat::kPlain;
  // v is [batch][kv_heads][value_size][keys]. Its keys are neighbours, and its
  // `token` stride lies between the elements of a value.
  bool transpose_v = false;
};

struct AttentionArgs {
  int64_t queries = 0;
  int64_t keys = 0;
  const float* q = nullptr;  // [batch][queries][heads][head_size]
  const void* k = nullptr;   // [batch][keys][kv_heads][head_size]
  const void* v = nullptr;   // [batch][keys][kv_heads][value_size]
  float* out = nullptr;      // [batch][queries][heads][value_size]
  // Optional, and added to the scores after the soft cap. -infinity hides.
  const float* mask = nullptr;  // [queries][keys]
  // Optional, at any address. With it, Run allocates nothing.
  void* workspace = nullptr;
  size_t workspace_bytes = 0;
  int64_t batch = 1;
  HeadStrides q_strides = {};
  HeadStrides k_strides = {};
  HeadStrides v_strides = {};
  HeadStrides out_strides = {};
  // By default `token` is `keys`, and all heads and batches share the mask.
  HeadStrides mask_strides = {};
  const uint16_t* f16_mask = nullptr;  // in place of `mask`
  // Optional: for each head, the score of one more key, whose value is zero.
  const float* sinks = nullptr;
  // Optional: which of the `cache_rows` rows of k and v each key is. A negative
  // one is padding, and holds zeros.
  const int32_t* key_rows = nullptr;  // [batch][keys]
  int64_t cache_rows = 0;
};

class JITKERN_API Attention {
 public:
  explicit Attention(const AttentionDesc& desc);
  // No move, which would leave an unusable object behind.
  Attention(const Attention&) = default;
  Attention& operator=(const Attention&) = default;

  // With its defaults filled in.
  const AttentionDesc& desc() const;

  // Reads only the sizes of `args`, and is enough for any smaller ones too. A
  // workspace sized for fewer threads serves, if need be with fewer tasks.
  size_t workspace_size(const AttentionArgs& args,
                        const Executor& executor = {}) const;

  // A query that sees no key gives zeros. `out` overlaps no input. Takes no
  // lock, and the thread count changes no result.
  void Run(const AttentionArgs& args, const Executor& executor = {}) const;

 private:
  std::shared_ptr<const internal::AttentionEngine> engine_;
};

// Rotary position embeddings: pair i of each head, (a, b), becomes
// (a * cos[i] - b * sin[i], b * cos[i] + a * sin[i]).
struct RopeDesc {
  int64_t head_size = 0;
  // The leading elements that turn, an even number; 0 for head_size. The others
  // are copied.
  int64_t rotary_size = 0;
  // Pair i is elements 2i and 2i + 1, or else i and i + rotary_size / 2.
  bool interleaved = false;
  DType out = DType::kF32;  // of y: also kF16 or kBF16
};

struct RopeArgs {
  int64_t tokens = 0;
  int64_t heads = 1;
  const float* x = nullptr;    // [tokens][heads][head_size]
  const float* cos = nullptr;  // [tokens][rotary_size / 2]
  const float* sin = nullptr;  // likewise
  void* y = nullptr;           // as x; may be x itself, if laid out the same
  HeadStrides x_strides = {};  // `batch` is not used
  HeadStrides y_strides = {};
  int64_t angle_stride = HeadStrides::kDefault;  // between tokens' cos and sin
};

class JITKERN_API Rope {
 public:
  explicit Rope(const RopeDesc& desc);
  Rope(const Rope&) = default;
  Rope& operator=(const Rope&) = default;

  const RopeDesc& desc() const { return desc_; }

  // Takes no lock and allocates nothing.
  void Run(const RopeArgs& args) const;

 private:
  RopeDesc desc_;
  std::shared_ptr<const void> code_;
};

struct ConvertArgs {
  int64_t tokens = 1;
  int64_t heads = 1;
  int64_t size = 0;
  const void* x = nullptr;     // [tokens][heads][size]
  void* y = nullptr;           // likewise; does not overlap x
  HeadStrides x_strides = {};  // `batch` is not used
  HeadStrides y_strides = {};
};

// Converts between kF32, kF64, kF16 and kBF16. It rounds to the nearest, with
// ties to even, and from f64 by way of f32.
class JITKERN_API Converter {
 public:
  Converter(DType from, DType to);
  Converter(const Converter&) = default;
  Converter& operator=(const Converter&) = default;

  // These take no lock and allocate nothing.
  void Run(const ConvertArgs& args) const;
  void Run(const void* x, void* y, int64_t size) const {
    Run({1, 1, size, x, y});
  }

 private:
  DType from_;
  DType to_;
  std::shared_ptr<const void> code_;
};

}  // namespace jitkern

#endif  // JITKERN_ATTENTION_H_
