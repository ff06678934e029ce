#include "bench/compare/oracle.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <valarray>

namespace compare {
namespace {

using Values = std::valarray<double>;

Values RowOf(const float* matrix, int64_t row, int64_t n) {
  Values values(n);
  std::copy_n(matrix + row * n, n, std::begin(values));
  return values;
}

Values Sigmoid(const Values& x) { return 1.0 / (1.0 + std::exp(-x)); }
double Gelu(double x) {
  return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2;
}
double Mean(const Values& x) { return x.sum() / static_cast<double>(x.size()); }
Values RmsNorm(const Values& x) {
  return x / std::sqrt(Mean(x * x) + kEpsilon);
}

Values Softmax(const Values& x) {
  const Values e = std::exp(x - x.max());
  return e / e.sum();
}

void Append(const Values& values, Answer& answer, double min_scale = 1) {
  for (const double value : values) {
    answer.outputs.push_back({std::ssize(answer.outputs), value,
                              std::max(std::abs(value), min_scale)});
  }
}

void AppendRow(const Problem& p, int row, Answer& answer) {
  const auto at = [&](const float* matrix, int i) {
    return RowOf(matrix, i, p.n);
  };
  const auto append = [&](const Values& values) { Append(values, answer); };
  const Values a = at(p.a, row);
  switch (p.op) {
    case Op::kAdd:
      return append(a + at(p.b, row));
    case Op::kAddRelu:
      return append(Values(a + at(p.b, row)).apply([](double x) {
        return std::max(x, 0.0);
      }));
    case Op::kScale:
      return append(a * double{kFactor});
    case Op::kSum:
      return Append({a.sum()}, answer, std::abs(a).sum());
    case Op::kMax:
      return append({a.max()});
    case Op::kExp:
      return append(std::exp(a));
    case Op::kSigmoid:
      return append(Sigmoid(a));
    case Op::kTanh:
      return append(std::tanh(a));
    case Op::kLayerNorm:
      return append(RmsNorm(a - Mean(a)) * at(p.b, 0) + at(p.c, 0));
    case Op::kBiasGelu:
      return append(Values(a + at(p.b, 0)).apply(Gelu));
    case Op::kSwiGlu:
      return append(a * Sigmoid(a) * at(p.b, row));
    case Op::kAddRmsNorm:
      return append(RmsNorm(a + at(p.b, row)) * at(p.c, 0));
    case Op::kGru:
      return append(Sigmoid(a) * std::tanh(at(p.a, 2)) +
                    (1.0 - Sigmoid(a)) * at(p.b, 0));
    case Op::kLstm: {
      const Values cell =
          std::tanh(a) * Sigmoid(at(p.a, 1)) + at(p.b, 0) * Sigmoid(at(p.a, 2));
      append(cell);
      return append(std::tanh(cell) * Sigmoid(at(p.a, 3)));
    }
    case Op::kSoftmax:
    case Op::kMaskedSoftmax: {
      const Values y =
          Softmax(p.op == Op::kSoftmax ? a : Values(a + at(p.b, 0)));
      return Append(y, answer, y.max());
    }
    default:
      return;
  }
}

void Pool(const Problem& p, Answer& answer) {
  Values sum(p.n);
  Values size(p.n);
  for (int i = 0; i < p.m; ++i) {
    const Values row = RowOf(p.a, p.op == Op::kSeqPool ? i : p.index[i], p.n);
    sum += row;
    size += std::abs(row);
  }
  Append(sum, answer, size.max());
}

void Sgd(const Problem& p, Answer& answer) {
  Values table = RowOf(p.out, 0, int64_t{kTableRows} * p.n);
  for (int i = 0; i < p.m; ++i) {
    table[std::slice(p.index[i] * p.n, p.n, 1)] -=
        Values(RowOf(p.a, i, p.n) * double{kFactor});
  }
  Append(table, answer);
}

// In float, because rounding decides which of two close paths wins.
void Crf(const Problem& p, Answer& answer) {
  const int64_t n = p.n;
  std::vector<float> alpha(p.m * n);
  answer.track.assign(alpha.size(), -1);
  for (int64_t at = 0; at < std::ssize(alpha); ++at) {
    const int64_t to = at % n;
    float best = p.b[to];
    for (int from = 0; at >= n && from < n; ++from) {
      const float score = alpha[at - to - n + from] + p.b[(from + 2) * n + to];
      if (from == 0 || score > best) best = score, answer.track[at] = from;
    }
    alpha[at] = best + p.a[at];
  }
  Append(RowOf(alpha.data(), 0, std::ssize(alpha)), answer);
}

Exact ProductEntry(const Problem& p, int64_t head, int64_t row,
                   int64_t column) {
  const Strides& s = p.strides;
  double sum = p.op == Op::kDenseGelu ? p.c[column] : 0;
  double size = std::abs(sum);
  for (int64_t i = 0; i < p.k; ++i) {
    const int64_t in_b =
        s.transpose_b ? column * s.ldb + i : i * s.ldb + column;
    const double term =
        double{p.a[head * s.a + row * s.lda + i]} * p.b[head * s.b + in_b];
    sum += term;
    size += std::abs(term);
  }
  return {head * s.c + row * s.ldc + column,
          p.op == Op::kDenseGelu ? Gelu(sum) : sum, size};
}

// Distinct numbers below `count`, from the last one on.
std::vector<int64_t> Sample(int64_t count, int64_t most) {
  constexpr int64_t kPrime = 2654435761;
  std::vector<int64_t> sample;
  for (int64_t i = 0; i < std::min(count, most); ++i)
    sample.push_back(count - 1 - i * kPrime % count);
  return sample;
}

void Product(const Problem& p, Answer& answer) {
  for (const int64_t at : Sample(int64_t{p.strides.batch} * p.m * p.n, 4096)) {
    answer.outputs.push_back(
        ProductEntry(p, at / p.n / p.m, at / p.n % p.m, at % p.n));
  }
}

void AttentionRow(const Problem& p, int query, int head, Answer& answer) {
  const Traits& t = p.traits;
  const int64_t row = int64_t{query} * t.heads + head;
  const auto cached = [&](const float* cache, int64_t key) {
    return RowOf(cache, key * t.kv_heads + head / (t.heads / t.kv_heads), p.k);
  };
  const Values q = RowOf(p.a, row, p.k) / std::sqrt(p.k);
  Values scores(p.keys_seen_by(query));
  for (int key = 0; key < std::ssize(scores); ++key)
    scores[key] = (q * cached(p.b, key)).sum();
  const Values weights = Softmax(scores);
  Values sum(p.k);
  for (int key = 0; key < std::ssize(scores); ++key)
    sum += weights[key] * cached(p.c, key);
  for (int i = 0; i < p.k; ++i)
    answer.outputs.push_back({row * p.k + i, sum[i], 1});
}

void Attention(const Problem& p, Answer& answer) {
  const int heads = p.traits.heads;
  for (const int64_t row : Sample(int64_t{p.m} * heads, 64)) {
    AttentionRow(p, static_cast<int>(row / heads),
                 static_cast<int>(row % heads), answer);
  }
}

Exact ConvEntry(const Problem& p, int64_t at) {
  const int64_t window = p.traits.window, channel = at % p.n;
  const int64_t top = at / p.n / p.m * p.traits.stride - window / 2;
  const int64_t left = at / p.n % p.m * p.traits.stride - window / 2;
  const int64_t taps = p.k * window * window;
  double sum = p.c[channel], size = std::abs(sum);
  for (int64_t i = 0; i < taps; ++i) {
    const int64_t row = top + i / window % window, column = left + i % window;
    if (std::min(row, column) < 0 || std::max(row, column) >= p.side())
      continue;
    const int64_t from = p.k == 1 ? channel : i / window / window;
    const double term =
        double{p.a[(row * p.side() + column) * p.channels() + from]} *
        p.b[channel * taps + i];
    sum += term;
    size += std::abs(term);
  }
  return {at, std::max(sum, 0.0), size};
}

}  // namespace

double Tolerance(const Problem& p, bool is_ours) {
  constexpr double kRounded = 2e-2;
  if (p.op == Op::kInteger) return 0;
  if (p.is_quantized()) return kRounded;
  if (p.op != Op::kAttention) return 5e-6;
  // With an f16 cache, the peers round queries and sums to f16 too.
  return p.traits.f16_cache && !is_ours ? kRounded : 1e-5;
}

Answer Solve(const Problem& p) {
  Answer answer;
  if (p.is_product() || p.is_quantized()) {
    Product(p, answer);
  } else if (p.op == Op::kAttention) {
    Attention(p, answer);
  } else if (p.op == Op::kConv) {
    for (const int64_t at : Sample(int64_t{p.m} * p.m * p.n, 4096))
      answer.outputs.push_back(ConvEntry(p, at));
  } else if (p.op == Op::kSeqPool || p.op == Op::kEmbSeqPool) {
    Pool(p, answer);
  } else if (p.op == Op::kSgd) {
    Sgd(p, answer);
  } else if (p.op == Op::kCrf) {
    Crf(p, answer);
  } else if (p.op != Op::kPack) {
    for (int row = 0; row < p.m; ++row) AppendRow(p, row, answer);
  }
  return answer;
}

}  // namespace compare
