#include "bench/compare/workload.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace compare {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kRange = 4;  // inputs lie within plus and minus this

// Attention's Q, K and V are sliced from rows that hold all heads of all three.
Strides StridesOf(Op op, int64_t m, int64_t n, int64_t k) {
  if (op == Op::kScores)
    return {kHeads, true, k * 3 * kHeads, k * 3 * kHeads, n, k, k, m * n};
  if (op == Op::kContext)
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
      return {m * k, k * n, 0, m * n};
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

Workload::Workload(Op op, const Shape& shape, bool misaligned)
    : misaligned_(misaligned) {
  Problem& p = problem_;
  p.op = op;
  if (shape.size() == 1) p.n = shape[0];
  if (shape.size() >= 2) p.m = shape[0], p.n = shape[1];
  if (shape.size() == 3) p.k = shape[2];
  p.strides = StridesOf(op, p.m, p.n, p.k);

  const Sizes sizes = SizesOf(p);
  CountTraffic(sizes, p);
  p.out = Allocate(sizes.out);
  p.a = Allocate(sizes.a);
  p.b = Allocate(sizes.b);
  p.c = Allocate(sizes.c);
  if (op == Op::kMatMul || op == Op::kDenseGelu) RoundWeights(p);
  if (op == Op::kMaskedSoftmax)
    std::fill(p.b + p.n - p.n / 4, p.b + p.n, -kInfinity);
  if (op != Op::kSgd) std::fill_n(p.out, sizes.out, std::nanf(""));
  initial_out_.assign(p.out, p.out + sizes.out);

  index_.resize(p.m);
  for (int64_t& row : index_)
    row = static_cast<int64_t>(random_() % kTableRows);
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

void Workload::SwapWideInputs() {
  std::swap_ranges(wide_a_.begin(), wide_a_.end(), problem_.a);
}

// Each buffer gets its own fixed place within a page, so that a load never
// waits on a recent store 4 KiB away by the luck of the allocator.
float* Workload::Allocate(int64_t count) {
  constexpr int kOverread = 16;  // XNNPACK asks for this
  const size_t offset = 128 * buffers_.size() + (misaligned_ ? 1 : 0);
  float* data =
      buffers_.emplace_back(AllocateFloats(offset + count + kOverread)).get() +
      offset;
  std::uniform_real_distribution<float> uniform(-kRange, kRange);
  std::generate_n(data, count, [&] { return uniform(random_); });
  return data;
}

double Workload::ErrorOf(const Runner& run) {
  float* out = problem_.out;
  std::ranges::copy(initial_out_, out);
  std::ranges::fill(track_, -1);
  SwapWideInputs();
  run(1);
  SwapWideInputs();
  const bool finite = std::all_of(out, out + initial_out_.size(),
                                  [](float x) { return std::isfinite(x); });
  if (!finite || track_ != answer_.track) return kInfinity;
  double worst = 0;
  for (const Exact& exact : answer_.outputs) {
    worst =
        std::max(worst, std::abs(out[exact.at] - exact.value) / exact.scale);
  }
  return worst;
}

}  // namespace compare
