// One operation on one shape, with the buffers that all contenders share.
#ifndef JITKERN_BENCH_COMPARE_PROBLEM_H_
#define JITKERN_BENCH_COMPARE_PROBLEM_H_

#include <cstddef>
#include <cstdint>
#include <string>

namespace compare {

// In terms of Problem's fields. Matrices are m x n unless marked.
enum class Op {
  kAdd,            // a + b
  kAddRelu,        // relu(a + b)
  kScale,          // a * kFactor
  kSum,            // out[0] = the sum of a
  kMax,            // out[0] = the maximum of a
  kExp,            // of a
  kSigmoid,        // of a
  kTanh,           // of a
  kSoftmax,        // of each row of a
  kLayerNorm,      // of each row of a, times b[n], plus c[n]
  kLstm,           // gates a[4][n] and cell b give out = [cell, hidden]
  kGru,            // gates a[3][n] and state b give the new state
  kSeqPool,        // the sum of the rows of a
  kEmbSeqPool,     // the sum of the rows index[m] of a[kTableRows][n]
  kSgd,            // rows index[m] of out[kTableRows][n] -= kFactor * a
  kCrf,            // scores a and weights b[n + 2][n] give out and track
  kMatMul,         // a[m][k] times the constant b[k][n]
  kDenseGelu,      // gelu(kMatMul + c[n])
  kScores,         // for each head, a times b transposed; see Strides
  kContext,        // for each head, a times b; see Strides
  kBiasGelu,       // gelu(a + b[n])
  kSwiGlu,         // silu(a) * b
  kAddRmsNorm,     // RMSNorm of each row of a + b, times c[n]
  kMaskedSoftmax,  // softmax of each row of a + b[n]
  kCachedLookup,   // of the next of eight MatMul kernels
  kFirstLookup,    // of the next MatMul kernel, never seen before
  kCompile,        // a formula of 20 nodes
  // Products with quantized weights, whose values are b[n][k].
  kBlocks,   // a times GGUF's blocks
  kGroups,   // a times MatMulNBits' groups, with the default zero point
  kInt8,     // a times int8 [k][n], with a scale for each column
  kInteger,  // a_codes - kZeroPoint times int8 [k][n]; out holds int32
  kPack,     // lays out GGUF's blocks for speed
  // Of queries a[m][heads][k], over keys b and values c, each [n][kv_heads][k].
  kAttention,
  // relu(the convolution of a[side][side][channels] by b[n][k][window][window],
  // plus c[n]) is out[m][m][n]. With k = 1 it is depthwise.
  kConv,
};

inline constexpr float kFactor = 0.01F;
inline constexpr float kEpsilon = 1e-5F;
inline constexpr int kTableRows = 1000;
inline constexpr int kHeads = 12;
inline constexpr int kZeroPoint = 120;

// What the shape does not say.
struct Traits {
  std::string format = {};   // GGUF's name
  int bits = 8;              // of a code in a group
  int group = 1;             // the weights in a block or group
  bool from_memory = false;  // calls take turns over copies of the weights
  int heads = 1, kv_heads = 1;
  int window = 1, stride = 1;
  bool causal = false;
  bool f16_cache = false;  // keys and values are held in f16
};

// Where a product's matrices are, in elements.
struct Strides {
  int batch = 1;
  bool transpose_b = false;
  int64_t lda = 0, ldb = 0, ldc = 0;
  int64_t a = 0, b = 0, c = 0;  // from one matrix of the batch to the next
};

struct Problem {
  Op op = Op::kAdd;
  int m = 1, n = 1, k = 0;
  Strides strides;
  Traits traits;
  float* a = nullptr;
  float* b = nullptr;
  float* c = nullptr;
  float* out = nullptr;
  const int64_t* index = nullptr;
  int* track = nullptr;
  const uint8_t* a_codes = nullptr;
  const uint8_t* codes = nullptr;  // the weights, as a file holds them
  size_t code_bytes = 0;
  const float* scales = nullptr;
  int64_t floats_read = 0, floats_written = 0;  // the least that one call must

  // In float.
  bool is_product() const { return op >= Op::kMatMul && op <= Op::kContext; }
  bool is_quantized() const { return op >= Op::kBlocks && op <= Op::kInteger; }

  // Of the weights, for each contender: enough to outgrow the caches, or one.
  size_t copies() const {
    return traits.from_memory ? (size_t{128} << 20) / code_bytes + 1 : 1;
  }

  // Of a convolution's input.
  int side() const { return m * traits.stride; }
  int channels() const { return k == 1 ? n : k; }

  int keys_seen_by(int query) const {
    return traits.causal ? query + 1 + n - m : n;
  }

  // Counts multiplications and additions of products only.
  double flops() const {
    if (op == Op::kConv)
      return 2.0 * m * m * n * k * traits.window * traits.window;
    if (op != Op::kAttention)
      return op == Op::kPack ? 0 : 2.0 * strides.batch * m * n * k;
    return 2.0 * traits.heads * k * m * (keys_seen_by(0) + keys_seen_by(m - 1));
  }
};

}  // namespace compare

#endif  // JITKERN_BENCH_COMPARE_PROBLEM_H_
