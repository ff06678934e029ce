#include "bench/compare/workload.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace compare {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kRange = 4;  // inputs lie within plus and minus this

// Attention's Q, K and V are sliced from rows that hold all heads of all three.
Strides StridesOf(const Problem& p) {
  const int64_t m = p.m, n = p.n, k = p.k;
  if (p.is_quantized())
    return {.transpose_b = true, .lda = k, .ldb = k, .ldc = n};
  if (p.op == Op::kScores)
    return {kHeads, true, k * 3 * kHeads, k * 3 * kHeads, n, k, k, m * n};
  if (p.op == Op::kContext)
    return {kHeads, false, k, n * 3 * kHeads, n * kHeads, m * k, n, n};
  return {.lda = k, .ldb = n, .ldc = n};
}

struct Sizes {
  int64_t a, b, c, out;
};

Sizes SizesOf(const Problem& p) {
  const int64_t m = p.m, n = p.n, k = p.k;
  switch (p.op) {
    case Op::kAdd:
    case Op::kAddRelu:
    case Op::kSwiGlu:
      return {m * n, m * n, 0, m * n};
    case Op::kScale:
    case Op::kExp:
    case Op::kSigmoid:
    case Op::kTanh:
    case Op::kSoftmax:
      return {m * n, 0, 0, m * n};
    case Op::kSum:
    case Op::kMax:
      return {n, 0, 0, 1};
    case Op::kLayerNorm:
      return {m * n, n, n, m * n};
    case Op::kLstm:
      return {4 * n, n, 0, 2 * n};
    case Op::kGru:
      return {3 * n, n, 0, n};
    case Op::kSeqPool:
      return {m * n, 0, 0, n};
    case Op::kEmbSeqPool:
      return {kTableRows * n, 0, 0, n};
    case Op::kSgd:
      return {m * n, 0, 0, kTableRows * n};
    case Op::kCrf:
      return {m * n, (n + 2) * n, 0, m * n};
    case Op::kMatMul:
    case Op::kBlocks:
    case Op::kGroups:
    case Op::kInt8:
    case Op::kInteger:
      return {m * k, k * n, 0, m * n};
    case Op::kPack:
      return {0, k * n, 0, 0};
    case Op::kAttention: {
      const int64_t queries = m * p.traits.heads * k;
      const int64_t cached = n * p.traits.kv_heads * k;
      return {queries, cached, cached, queries};
    }
    case Op::kConv:
      return {int64_t{p.side()} * p.side() * p.channels(),
              n * k * p.traits.window * p.traits.window, n, m * m * n};
    case Op::kDenseGelu:
      return {m * k, k * n, n, m * n};
    case Op::kScores:
      return {m * p.strides.lda, n * p.strides.ldb, 0, kHeads * m * n};
    case Op::kContext:
      return {kHeads * m * k, k * p.strides.ldb, 0, kHeads * m * n};
    case Op::kBiasGelu:
    case Op::kMaskedSoftmax:
      return {m * n, n, 0, m * n};
    case Op::kAddRmsNorm:
      return {m * n, m * n, n, m * n};
    case Op::kCachedLookup:
    case Op::kFirstLookup:
    case Op::kCompile:
      break;
  }
  return {};
}

// Counts only the parts of the buffers that a call touches.
void CountTraffic(const Sizes& sizes, Problem& p) {
  const int64_t m = p.m, n = p.n;
  p.floats_read = sizes.a + sizes.b + sizes.c;
  p.floats_written = sizes.out;
  if (p.is_product()) p.floats_read = p.strides.batch * (m + n) * p.k;
  if (p.is_quantized())
    p.floats_read = sizes.a + static_cast<int64_t>(p.code_bytes / 4);
  if (p.traits.f16_cache) p.floats_read = sizes.a + sizes.b;
  if (p.op == Op::kGru) p.floats_read = 3 * n;
  if (p.op == Op::kEmbSeqPool) p.floats_read = m * n;
  if (p.op == Op::kSgd) p.floats_read = 2 * m * n, p.floats_written = m * n;
}

// Makes weights that f16, bf16 and int8 all hold exactly, so that one answer
// checks every format. Their size keeps a layer's sums in GELU's curved part.
void RoundWeights(const Problem& p) {
  for (int64_t i = 0; i < int64_t{p.k} * p.n; ++i) {
    p.b[i] = (i < p.n ? 127 : std::round(p.b[i] / kRange * 127)) / 2048;
  }
}

}  // namespace

Workload::Workload(const Row& row, bool misaligned, Quantizer quantize)
    : misaligned_(misaligned) {
  const Op op = row.kernel->op;
  const Shape& shape = row.shape;
  Problem& p = problem_;
  p.op = op;
  p.traits = row.kernel->traits;
  p.traits.from_memory = row.family->from_memory;
  if (shape.size() == 1) p.n = shape[0];
  if (shape.size() >= 2) p.m = shape[0], p.n = shape[1];
  if (shape.size() == 3) p.k = shape[2];
  p.strides = StridesOf(p);

  const Sizes sizes = SizesOf(p);
  const bool has_codes = p.is_quantized() || op == Op::kPack;
  p.out = Allocate(sizes.out);
  p.a = Allocate(sizes.a);
  p.b = Allocate(sizes.b, !has_codes);
  p.c = Allocate(sizes.c);
  if (has_codes) DrawQuantized(quantize);
  if (op == Op::kAttention) DrawAttention(sizes.a, sizes.b);
  CountTraffic(sizes, p);
  if (op == Op::kMatMul || op == Op::kDenseGelu) RoundWeights(p);
  if (op == Op::kMaskedSoftmax)
    std::fill(p.b + p.n - p.n / 4, p.b + p.n, -kInfinity);
  if (op != Op::kSgd) std::fill_n(p.out, sizes.out, std::nanf(""));
  initial_out_.assign(p.out, p.out + sizes.out);

  index_.resize(p.m);
  for (int64_t& index : index_)
    index = static_cast<int64_t>(random_() % kTableRows);
  p.index = index_.data();
  track_.resize(op == Op::kCrf ? sizes.out : 0);
  p.track = track_.data();

  if (op == Op::kExp || op == Op::kSigmoid || op == Op::kTanh) {
    for (int i = 0; i < p.n; ++i) wide_a_.push_back(3 * p.a[i]);
  }
  SwapWideInputs();
  answer_ = Solve(p);
  SwapWideInputs();
}

void Workload::DrawQuantized(Quantizer quantize) {
  Problem& p = problem_;
  weights_ = DrawWeights(p, quantize, random_);
  p.codes = weights_.codes.data();
  p.code_bytes = weights_.codes.size();
  p.scales = weights_.scales.data();
  if (p.op == Op::kPack) return;
  std::normal_distribution<float> normal;
  for (int64_t i = 0; i < int64_t{p.m} * p.k; ++i) {
    p.a[i] = normal(random_);
    if (p.op != Op::kInteger) continue;
    a_codes_.push_back(static_cast<uint8_t>(
        std::clamp(std::round(kZeroPoint + 32 * p.a[i]), 0.0F, 255.0F)));
    p.a[i] = static_cast<float>(a_codes_.back() - kZeroPoint);
  }
  p.a_codes = a_codes_.data();
}

// Scores spread by about 1, and f16 holds the keys and values exactly.
void Workload::DrawAttention(int64_t queries, int64_t cached) {
  const auto round = [](float& x) { x = std::round(x * 256) / 256; };
  std::for_each_n(problem_.a, queries, [](float& x) { x /= kRange; });
  std::for_each_n(problem_.b, cached, round);
  std::for_each_n(problem_.c, cached, round);
}

void Workload::SwapWideInputs() {
  std::swap_ranges(wide_a_.begin(), wide_a_.end(), problem_.a);
}

// Each buffer gets its own fixed place within a page, so that a load never
// waits on a recent store 4 KiB away by the luck of the allocator.
float* Workload::Allocate(int64_t count, bool random) {
  constexpr int kOverread = 16;  // XNNPACK asks for this
  const size_t offset = 128 * buffers_.size() + (misaligned_ ? 1 : 0);
  float* data =
      buffers_.emplace_back(AllocateFloats(offset + count + kOverread)).get() +
      offset;
  std::uniform_real_distribution<float> uniform(-kRange, kRange);
  if (random) std::generate_n(data, count, [&] { return uniform(random_); });
  return data;
}

double Workload::ErrorOf(const Contender& contender) {
  float* out = problem_.out;
  std::ranges::copy(initial_out_, out);
  std::ranges::fill(track_, -1);
  SwapWideInputs();
  contender.run(1);
  SwapWideInputs();
  if (contender.collect) contender.collect();
  const auto result = [&](int64_t at) -> double {
    if (problem_.op != Op::kInteger) return out[at];
    const auto bits = std::bit_cast<int32_t>(out[at]);
    return bits == std::bit_cast<int32_t>(initial_out_[at]) ? NAN : 1.0 * bits;
  };
  for (int64_t at = 0; at < std::ssize(initial_out_); ++at) {
    if (!std::isfinite(result(at))) return kInfinity;
  }
  if (track_ != answer_.track) return kInfinity;
  double worst = 0, noise = 0, signal = 0;
  for (const Exact& exact : answer_.outputs) {
    const double error = std::abs(result(exact.at) - exact.value);
    worst = std::max(worst, error / exact.scale);
    noise += error * error;
    signal += exact.value * exact.value;
  }
  return IsJudgedByRms(problem_) ? std::sqrt(noise / signal) : worst;
}

}  // namespace compare
