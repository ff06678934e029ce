// Every kernel's arguments and mathematics. To test a new kernel, write its
// function here and give it a row in kDescriptions.
#include "tests/kernels/descriptions.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "jit/base/error.h"

namespace jitkern::test {
namespace {

Real Plus(Real a, Real b) { return a + b; }
Real Minus(Real a, Real b) { return a - b; }
Real Times(Real a, Real b) { return a * b; }
Real PlusRelu(Real a, Real b) { return FunctionOf(kVRelu).exact(a + b); }
Real MaxOrNan(Real a, Real b) { return std::isnan(a) || a > b ? a : b; }

template <Real (*kOperation)(Real, Real)>
void Binary(Trial& t) {
  const int n = t.spec.n;
  const Input x = t.In(n);
  const Input y = t.random.OneIn(8) ? x : t.In(n);
  Output& z = t.Out(n, {x.data, y.data});
  for (int i = 0; i < n; ++i) z[i] = Rounded(kOperation(x[i], y[i]), t.format);
  t.Run(n, {x.data, y.data, z.data, n});
}

template <Real (*kOperation)(Real, Real)>
void WithScalar(Trial& t) {
  const int n = t.spec.n;
  const Input a = t.In(std::min(n, 1));  // empty input reads nothing
  const Input x = t.In(n);
  Output& y = t.Out(n, {x.data});
  for (int i = 0; i < n; ++i) y[i] = Rounded(kOperation(a[0], x[i]), t.format);
  t.Run(n, {a.data, x.data, y.data, n});
}

void Unary(Trial& t) {
  const int n = t.spec.n;
  const Input x = t.In(n);
  Output& y = t.Out(n, {x.data});
  for (int i = 0; i < n; ++i) {
    y[i] = t.spec.kernel == kVSquare
               ? Rounded(x[i] * x[i], t.format)
               : FunctionOf(t.spec.kernel).At(x[i], t.format);
  }
  t.Run(n, {x.data, y.data, n});
}

void HSum(Trial& t) {
  const Input x = t.In(t.spec.n);
  Output& result = t.Out(1);
  Sum sum;
  for (const Real term : x.values) sum.Add(term);
  result[0] = sum.Times(1, t.format);
  t.Run(t.spec.n, {x.data, result.data, t.spec.n});
}

void HMax(Trial& t) {
  const Input x = t.In(t.spec.n);
  Output& result = t.Out(1);
  Real max = -kInf;
  for (const Real term : x.values) max = MaxOrNan(max, term);
  result[0] = {max};
  t.Run(t.spec.n, {x.data, result.data, t.spec.n});
}

int PickStride(Trial& t) {
  const int small = 1 + t.random.Below(18);
  const int any = 1 + t.random.Below(t.spec.n + 2);
  return t.random.Pick({1, 2, small, small, small, any, any, INT32_MAX});
}

void StrideScal(Trial& t) {
  const int n = t.spec.n;
  const int stride = PickStride(t);
  const Input a = t.In(std::min(n, 1));
  const Input x = t.In(n);
  Output& y = t.Out(n, {x.data});
  for (int i = 0; i < n; ++i) {
    y[i] = i % stride == 0 ? Rounded(a[0] * x[i], t.format) : Expected{x[i]};
  }
  t.Run(n, {a.data, x.data, y.data, n, stride});
}

void StrideASum(Trial& t) {
  const int n = t.spec.n;
  const int stride = PickStride(t);
  const Input x = t.In(n);
  Output& result = t.Out(1);
  Sum sum;
  for (int64_t i = 0; i < n; i += stride) sum.Add(std::abs(x[i]));
  result[0] = sum.Times(1, t.format);
  t.Run(n, {x.data, result.data, n, stride});
}

void Broadcast(Trial& t) {
  const int64_t n = t.spec.n;
  const int64_t rows = t.spec.rows;
  const Input x = t.In(rows > 0 ? n : 0);
  Output& y = rows == 1 ? t.Out(n, {x.data}) : t.Out(rows * n);
  for (int64_t i = 0; i < rows * n; ++i) y[i] = {x[i % n]};
  t.Run(n, {x.data, y.data, rows, n});
}

void ChannelMul(Trial& t) {
  const int size = t.spec.rows * t.spec.n * 16;
  const Input x = t.In(size);
  const Input y = t.In(std::min(size, 16));
  Output& z = t.Out(size, {x.data});
  for (int i = 0; i < size; ++i) z[i] = Rounded(x[i] * y[i % 16], t.format);
  t.Run(t.random.Pick({0, 16, -1}),
        {x.data, y.data, z.data, t.spec.rows, t.spec.n});
}

// Of the `count` elements that start at `first` and lie `step` apart.
void ExpectSoftmax(const Input& x, int first, int count, int step, Output& y,
                   const Format& format) {
  const int end = first + count * step;
  Real max = -kInf;
  for (int i = first; i < end; i += step) max = MaxOrNan(max, x[i]);
  Real sum = 0;
  for (int i = first; i < end; i += step) {
    y[i] = {std::exp(x[i] - max)};
    sum += y[i]->value;
  }
  for (int i = first; i < end; i += step) {
    y[i]->value /= sum;
    if (x[i] == -kInf || std::isnan(sum)) continue;
    // The subtraction's rounding grows through exp; the sum's with its length.
    const Real epsilons = 6 + (max - x[i] + count) / 2;
    y[i]->error = y[i]->value * epsilons * format.epsilon + 2 * format.smallest;
  }
}

void Softmax(Trial& t) {
  const int n = t.spec.n;
  const int rows = t.spec.rows;
  std::vector<int> divisors = {1};
  for (int d = 2; d <= n; ++d) {
    if (n % d == 0) divisors.push_back(d);
  }
  const int remain =
      t.random.OneIn(2) ? 1 : divisors[t.random.Below(divisors.size())];
  const Input x = t.In(rows * n);
  Output& y = t.Out(rows * n, {x.data});
  for (int i = 0; i < rows * remain; ++i) {
    const int first = i / remain * n + i % remain;
    ExpectSoftmax(x, first, n / remain, remain, y, t.format);
  }
  t.Run(n, {x.data, y.data, n, rows, remain});
}

void LogSoftmax(Trial& t) {
  const int n = t.spec.n;
  const int rows = t.spec.rows;
  const Input x = t.In(rows * n);
  Output& y = t.Out(rows * n, {x.data});
  for (int first = 0; first < rows * n; first += n) {
    const auto row = std::span(x.values).subspan(first, n);
    Real max = -kInf;
    for (const Real value : row) max = MaxOrNan(max, value);
    Real sum = 0;
    for (const Real value : row) sum += std::exp(value - max);
    for (int i = 0; i < n; ++i) {
      const Real value = row[i] - max - std::log(sum);
      // The sum's relative error becomes an absolute one.
      y[first + i] = {value, std::isfinite(value)
                                 ? (3 + n / 2.0 - 3 * value) * t.format.epsilon
                                 : 0};
    }
  }
  t.Run(n, {x.data, y.data, n, rows});
}

// A row's moments, and the error allowed in its normalised values.
struct Moments {
  Moments(std::span<const Real> row, float epsilon, const Format& format) {
    const Real count = std::max<Real>(row.size(), 1);
    Real squares = 0;
    for (const Real x : row) {
      mean += (x - row[0]) / count;
      squares += x * x;
    }
    if (!row.empty()) mean += row[0];
    for (const Real x : row) variance += (x - mean) * (x - mean) / count;
    deviation = std::sqrt(variance + epsilon);
    error = format.precision == Precision::kFloat ? 1e-4 : 1e-10;
    if (variance > 0) error *= std::max(1.0L, std::abs(mean) / deviation / 1e5);
    if (std::isnan(squares)) error = 0;
    if (std::isinf(squares)) error = kInf;
  }

  Expected Within(Real value, Real unit) const {
    if (error == kInf) return Expected::Anything();
    return {value, error == 0 ? 0 : error * unit};
  }

  Real mean = 0, variance = 0, deviation, error;
};

void LayerNorm(Trial& t) {
  const int n = t.spec.n;
  const int rows = t.spec.rows;
  const float epsilon = t.random.Pick({1e-5F, 1e-12F, 0.25F});
  const int absent = t.random.Pick({0, 3, 15, t.random.Below(16)});
  const Input x = t.In(rows * n);
  const int columns = rows > 0 ? n : 0;
  const Input scale = absent & 4 ? Input() : t.In(columns);
  const Input bias = absent & 8 ? Input() : t.In(columns);
  Output& out = t.Out(rows * n, {x.data});
  Output* mean = absent & 1 ? nullptr : &t.Out(rows);
  Output* variance = absent & 2 ? nullptr : &t.Out(rows);
  const Formula f(t.format);
  for (int row = 0; row < rows; ++row) {
    const Moments m(std::span(x.values).subspan(row * n, n), epsilon, t.format);
    for (int i = 0; i < n; ++i) {
      Expected y = m.Within((x[row * n + i] - m.mean) / m.deviation, 1);
      if (scale.data) y = f.Mul(y, {scale[i]});
      if (bias.data) y = f.Add(y, {bias[i]});
      out[row * n + i] = y;
    }
    if (mean) (*mean)[row] = f.Add(m.Within(m.mean, m.deviation), {});
    if (variance) (*variance)[row] = m.Within(m.variance, m.variance + epsilon);
  }
  t.Run(n, {x.data, out.data, mean ? mean->data : nullptr,
            variance ? variance->data : nullptr, scale.data, bias.data, rows,
            epsilon, n});
}

void RmsNorm(Trial& t) {
  const int n = t.spec.n;
  const int rows = t.spec.rows;
  const float epsilon = t.random.Pick({1e-5F, 1e-12F, 0.25F});
  const Input x = t.In(rows * n);
  const Input scale = t.random.OneIn(3) ? Input() : t.In(rows > 0 ? n : 0);
  Output& out = t.Out(rows * n, {x.data});
  const Real relative = (3 + std::min(n, 4096) / 16.0L) * t.format.epsilon;
  for (int first = 0; first < rows * n; first += n) {
    Real squares = 0;
    for (int i = 0; i < n; ++i) squares += x[first + i] * x[first + i];
    const Real root = std::sqrt(squares / n + epsilon);
    const bool gain_is_subnormal = root > t.format.largest / 4;
    const Real error =
        relative + (gain_is_subnormal ? 2 * t.format.epsilon : 0);
    for (int i = 0; i < n; ++i) {
      const Real exact = x[first + i] / root;
      Expected y = {exact, std::abs(exact) * error + t.format.smallest};
      if (std::isnan(exact)) y.error = 0;
      if (scale.data) y = Formula(t.format).Mul(y, {scale[i]});
      out[first + i] = y;
    }
  }
  t.Run(n, {x.data, out.data, scale.data, rows, epsilon, n});
}

void Rope(Trial& t) {
  const int half = t.spec.n;
  const int n = 2 * half;
  const int rows = t.spec.rows;
  const int heads = t.random.Pick({1, 1, 2, 3, n < 100 ? 9 : 1, 0});
  const Input x = t.In(rows * heads * n);
  const Input cos = t.In(heads > 0 ? rows * half : 0);
  const Input sin = t.In(heads > 0 ? rows * half : 0);
  Output& y = t.Out(rows * heads * n, {x.data});
  const Formula f(t.format);
  for (int pair = 0; pair < rows * heads * half; ++pair) {
    const int angle = pair / half / heads * half + pair % half;
    const bool split = t.spec.kernel == kRoPE;
    const int p = split ? pair / half * n + pair % half : 2 * pair;
    const int q = p + (split ? half : 1);
    y[p] = f.Sub(f.Mul({x[p]}, {cos[angle]}), f.Mul({x[q]}, {sin[angle]}));
    y[q] = f.Add(f.Mul({x[q]}, {cos[angle]}), f.Mul({x[p]}, {sin[angle]}));
  }
  t.Run(n, {x.data, cos.data, sin.data, y.data, rows, heads, n});
}

// A score is rounded once, and the softmax's bound holds from there.
void MaskedSoftmax(Trial& t) {
  const int n = t.spec.n;
  const int rows = t.spec.rows;
  const bool causal = t.spec.kernel == kCausalSoftmax;
  const float scale = t.random.Pick({1.0F, 0.125F, 0.1767767F, -3.0F});
  const int near = t.random.Below(n + rows + 3) - rows - 1;
  const int past =
      t.random.Pick({0, n - rows, near, near, near, INT32_MAX, INT32_MIN});
  const int mask_rows =
      t.random.Pick({1, std::max(rows, 1), rows % 2 == 0 ? 2 : 1});
  const Input x = t.In(rows * n);
  Input mask;
  if (!causal && !t.random.OneIn(4)) {
    const Values values = t.random.Pick({t.spec.values, Values::kMasked});
    auto added = t.random.Draw(rows > 0 ? mask_rows * n : 0, values, t.format);
    if (rows > 0 && t.random.OneIn(3)) std::fill_n(added.begin(), n, -kInf);
    mask = t.In(added);
  }
  Output& y = mask.data && mask_rows == rows
                  ? t.Out(rows * n, {x.data, mask.data})
                  : t.Out(rows * n, {x.data});
  Input scores = {nullptr, x.values};
  for (int i = 0; i < rows * n; ++i) {
    const Real added = mask.data ? mask[i % (mask_rows * n)] : 0;
    Real& score = scores.values[i];
    score = t.spec.precision == Precision::kFloat
                ? fmaf(score, scale, added)
                : fma(double(score), double{scale}, double(added));
    if (causal && i % n > int64_t{past} + i / n) score = -kInf;
  }
  for (int first = 0; first < rows * n; first += n) {
    ExpectSoftmax(scores, first, n, 1, y, t.format);
    const auto row = std::span(scores.values).subspan(first, n);
    const bool hidden = std::ranges::count(row, -kInf) == n;
    for (int i = 0; i < n; ++i) {
      const bool later = causal && i > int64_t{past} + first / n;
      // Beside a NaN, a later position may be either 0 or NaN.
      if (later && std::isnan(y[first + i]->value))
        y[first + i] = Expected::Anything();
      if (hidden) y[first + i] = {0};
    }
  }
  if (causal) return t.Run(n, {x.data, y.data, n, rows, past, scale});
  t.Run(n, {x.data, mask.data, y.data, n, rows, mask_rows, scale});
}

void ArgMax(Trial& t) {
  const int n = t.spec.n;
  const int rows = t.spec.rows;
  const Input x = t.In(rows * n);
  Output& index = t.IntOut(rows);
  const auto is_nan = [](Real value) { return std::isnan(value); };
  for (int r = 0; r < rows; ++r) {
    const auto row = std::span(x.values).subspan(r * n, n);
    auto found = std::ranges::find_if(row, is_nan);
    if (found == row.end()) found = std::ranges::max_element(row);
    index[r] = {n > 0 ? static_cast<Real>(found - row.begin()) : -1};
  }
  t.Run(n, {x.data, index.data, n, rows});
}

void Adam(Trial& t) {
  const int n = t.spec.n;
  const auto s =
      adam_step<double>(t.random.Pick({1, 2, 1000}), 1e-2, 0.9, 0.999,
                        t.random.Pick({1e-8, 0.5}), t.random.Pick({0.0, 0.1}));
  std::vector<Real> c = {s.beta1,   s.rest1,        s.beta2,
                         s.rest2,   s.rate,         s.root_gain,
                         s.epsilon, s.weight_decay, s.kept};
  for (Real& field : c) field = t.format.Round(field);
  const Input step = n > 0 ? t.In(c) : t.In(0);
  const Input param = t.In(n);
  const Input grad = t.In(n);
  const Input m = t.In(n);
  std::vector<Real> squares = t.random.Draw(n, t.spec.values, t.format);
  for (Real& square : squares) square = std::abs(square);
  const Input v = t.In(squares);
  Output& param_out = t.Out(n, {param.data, grad.data});
  Output& m_out = t.Out(n, {m.data});
  Output& v_out = t.Out(n, {v.data});
  const Formula f(t.format);
  for (int i = 0; i < n; ++i) {
    Expected g = {grad[i]};
    Expected p = {param[i]};
    if (t.spec.kernel == kAdam) g = f.Add(g, f.Mul({c[7]}, p));
    if (t.spec.kernel == kAdamW) p = f.Mul(p, {c[8]});
    m_out[i] = f.Add(f.Mul({c[0]}, {m[i]}), f.Mul({c[1]}, g));
    v_out[i] = f.Add(f.Mul({c[2]}, {v[i]}), f.Mul(f.Mul({c[3]}, g), g));
    const Expected root = f.Add(f.Mul(f.Sqrt(*v_out[i]), {c[5]}), {c[6]});
    param_out[i] = f.Sub(p, f.Mul({c[4]}, f.Div(*m_out[i], root)));
  }
  t.Run(n, {step.data, param.data, grad.data, m.data, v.data, param_out.data,
            m_out.data, v_out.data, n});
}

// Scores are rounded at every step, since the rounding decides ties.
void CrfDecoding(Trial& t) {
  const int tags = t.spec.n;
  const int size = t.spec.rows * tags;
  const Input x = t.In(size);
  const Input w = t.In(size > 0 ? (tags + 2) * tags : 0);
  Output& alpha = t.Out(size);
  Output& track = t.IntOut(size);
  bool met_nan = false;
  const auto add = [&](double a, double b) {
    met_nan |= std::isnan(a + b);
    return t.format.Round(a + b);
  };
  for (int i = 0; i < size; ++i) {
    const int to = i % tags;
    Real best = w[to];
    for (int from = 0; from < tags && i >= tags; ++from) {
      const Real score =
          add(alpha[i - to - tags + from]->value, w[(from + 2) * tags + to]);
      if (from > 0 && score <= best) continue;
      best = score;
      track[i] = {static_cast<Real>(from)};
    }
    alpha[i] = {add(best, x[i])};
  }
  for (int i = 0; i < size && met_nan; ++i) {
    alpha[i] = Expected::Anything();
    if (i >= tags) track[i] = {(tags - 1) / 2.0L, (tags - 1) / 2.0L};
  }
  t.Run(tags, {t.spec.rows, x.data, w.data, alpha.data, track.data, tags});
}

// Half the time the usual activations, which may have a path of their own.
lstm_attr_t PickCell(Trial& t) {
  lstm_attr_t attr(t.spec.n, kVSigmoid, kVTanh, kVTanh, t.random.OneIn(2));
  if (t.random.OneIn(2)) return attr;
  for (KernelType* act : {&attr.act_gate, &attr.act_cand, &attr.act_cell}) {
    *act = t.random.Pick({kVSigmoid, kVTanh, kVRelu, kVIdentity});
  }
  return attr;
}

void Lstm(Trial& t) {
  const int d = t.spec.n;
  const bool first = t.spec.kernel == kLSTMC1H1;
  const lstm_attr_t attr = PickCell(t);
  const Input gates = t.In(4 * d);
  const Input ct_1 = first ? Input() : t.In(d);
  const Input wp = attr.use_peephole ? t.In(3 * d) : Input();
  Output& ct = first ? t.Out(d) : t.Out(d, {ct_1.data});
  Output& ht = t.Out(d);
  const Formula f(t.format);
  for (int i = 0; i < d; ++i) {
    const auto gate = [&](int which, std::optional<Expected> state) {
      Expected x = {gates[which * d + i]};
      if (wp.data && state) {
        x = f.Add(x, f.Mul({wp[(which - 1) * d + i]}, *state));
      }
      return f.Activate(attr.act_gate, x);
    };
    std::optional<Expected> old;
    if (!first) old = {ct_1[i]};
    Expected c = f.Mul(f.Activate(attr.act_cand, {gates[i]}), gate(1, old));
    if (old) c = f.Add(c, f.Mul(*old, gate(2, old)));
    ct[i] = c;
    ht[i] = f.Mul(f.Activate(attr.act_cell, c), gate(3, c));
  }
  const lstm_t step = {gates.data, ct_1.data, ct.data, ht.data, wp.data};
  t.Run(attr, {&step, &attr});
}

void Gru(Trial& t) {
  const int d = t.spec.n;
  const bool first = t.spec.kernel == kGRUH1;
  const lstm_attr_t cell = PickCell(t);
  const gru_attr_t attr(d, cell.act_gate, cell.act_cand);
  const Input gates = t.In(3 * d);
  const Input ht_1 = first ? Input() : t.In(d);
  Output& ht = first ? t.Out(d) : t.Out(d, {ht_1.data});
  const Formula f(t.format);
  for (int i = 0; i < d; ++i) {
    if (t.spec.kernel == kGRUHtPart1) {
      ht[i] = f.Mul(f.Activate(attr.act_gate, {gates[d + i]}), {ht_1[i]});
      continue;
    }
    const Expected u = f.Activate(attr.act_gate, {gates[i]});
    ht[i] = f.Mul(u, f.Activate(attr.act_cand, {gates[2 * d + i]}));
    if (!first) ht[i] = f.Add(*ht[i], f.Mul(f.Sub({1}, u), {ht_1[i]}));
  }
  const gru_t step = {gates.data, ht_1.data, ht.data};
  t.Run(attr, {&step, &attr});
}

Real PoolFactor(SeqPoolType type, Real rows) {
  return type == kSum ? 1 : 1 / (type == kAvg ? rows : std::sqrt(rows));
}

void SeqPool(Trial& t) {
  const seq_pool_attr_t attr(t.spec.n, t.random.Pick({kSum, kAvg, kSqrt}),
                             t.spec.rows);
  const Input x = t.In(attr.h * attr.w);
  Output& y = attr.h == 1 ? t.Out(attr.w, {x.data}) : t.Out(attr.w);
  for (int i = 0; i < attr.w; ++i) {
    Sum sum;
    for (int row = 0; row < attr.h; ++row) sum.Add(x[row * attr.w + i]);
    y[i] = sum.Times(PoolFactor(attr.type, attr.h), t.format);
  }
  t.Run(seq_pool_attr_t(attr.w, attr.type, 77), {x.data, y.data, &attr});
}

std::vector<int64_t> PickRows(Trial& t, int count, int height) {
  std::vector<int64_t> rows(count);
  for (int64_t& row : rows) row = t.random.Below(height);
  return rows;
}

void EmbSeqPool(Trial& t) {
  const int n = t.spec.n;
  const int rows = t.spec.rows;
  const int height = t.random.Pick({1, 2, 7});
  const int slots = t.random.Pick({1, 1, 1, 2, 3, 5, 0});
  const SeqPoolType type = t.random.Pick({kSum, kAvg, kSqrt});
  const Input table = t.In(rows * slots > 0 ? height * n : 0);
  const std::vector<int64_t> idx = PickRows(t, rows * slots, height);
  Output& out = t.Out(slots * n);
  for (int i = 0; i < slots * n; ++i) {
    Sum sum;
    for (int row = 0; row < rows; ++row) {
      sum.Add(table[idx[row * slots + i / n] * n + i % n]);
    }
    out[i] = sum.Times(PoolFactor(type, rows), t.format);
  }
  const emb_seq_pool_attr_t attr(height, n, rows, slots, slots * n, type);
  t.Run(emb_seq_pool_attr_t(1, n, 1, 1, n, type),
        {table.data, t.Indices(idx), out.data, &attr});
}

void Sgd(Trial& t) {
  const int n = t.spec.n;
  const int count = t.spec.rows;
  const int height = t.random.Pick({1, 3, 9});
  const Input rate = t.In(std::min(count * n, 1));
  const Input param = t.In(height * n);
  const Input grad = t.In(count * n);
  const std::vector<int64_t> rows = PickRows(t, count, height);
  Output& out = t.Out(height * n, {param.data});
  const Formula f(t.format);
  for (int i = 0; i < count * n; ++i) {
    const int64_t at = rows[i / n] * n + i % n;
    const bool again = out[at] && out.data == param.data;
    out[at] = f.Sub(again ? *out[at] : Expected{param[at]},
                    f.Mul({rate[0]}, {grad[i]}));
  }
  const sgd_attr_t attr(height, n, count, n, count);
  t.Run(sgd_attr_t(1, n, 1, n, 1),
        {rate.data, param.data, grad.data, t.Indices(rows), out.data, &attr});
}

template <class T>
void* Pack(Trial& t, const Input& b, int n, int k) {
  auto* packed = static_cast<T*>(t.Raw(packed_weights_size<T>(n, k)));
  pack_weights(static_cast<const T*>(b.data), packed, n, k);
  return packed;
}

void MatMul(Trial& t) {
  const int m = t.spec.rows;
  const int n = t.spec.n;
  const int deep = m * n < 200 ? 600 : 40;
  const int k = t.random.Below(t.random.Pick({4, 20, 20, deep}));
  const Input a = t.In(m * k);
  const Input b = t.In(k * n);
  Output& c = t.Out(m * n);
  for (int i = 0; i < m * n; ++i) {
    Sum sum;
    for (int j = 0; j < k; ++j) sum.Add(a[i / n * k + j] * b[j * n + i % n]);
    c[i] = sum.Times(1, t.format);
  }
  matmul_attr_t attr(m, n, k);
  if (t.random.OneIn(2)) {
    attr.packed_weight = t.spec.precision == Precision::kFloat
                             ? Pack<float>(t, b, n, k)
                             : Pack<double>(t, b, n, k);
  }
  t.Run(attr, {a.data, attr.packed_weight ? nullptr : b.data, c.data, &attr});
}

constexpr Agreement kBitsFree = Agreement::kNone;
constexpr Agreement kVectorBits = Agreement::kVectorCode;
constexpr Agreement kAllBits = Agreement::kAll;
constexpr bool kRows = true;

constexpr Description kDescriptions[] = {
    {kVAdd, Binary<Plus>, kAllBits},
    {kVSub, Binary<Minus>, kAllBits},
    {kVMul, Binary<Times>, kAllBits},
    {kVAddRelu, Binary<PlusRelu>, kVectorBits},
    {kVScal, WithScalar<Times>, kAllBits},
    {kVAddBias, WithScalar<Plus>, kAllBits},
    {kVSquare, Unary, kAllBits},
    {kVIdentity, Unary, kAllBits},
    {kVCopy, Unary, kAllBits},
    {kVRelu, Unary, kVectorBits},
    {kVExp, Unary, kVectorBits},
    {kVSigmoid, Unary, kVectorBits},
    {kVTanh, Unary, kVectorBits},
    {kVGelu, Unary, kVectorBits},
    {kHSum, HSum},
    {kHMax, HMax},
    {kStrideScal, StrideScal, kAllBits},
    {kStrideASum, StrideASum},
    {kVBroadcast, Broadcast, kAllBits, kRows},
    {kNCHW16CMulNC, ChannelMul, kAllBits, kRows, 40},
    {kSoftmax, Softmax, kBitsFree, kRows},
    {kLayerNorm, LayerNorm, kBitsFree, kRows},
    {kCRFDecoding, CrfDecoding, kBitsFree, kRows, 200},
    {kLSTMCtHt, Lstm, kVectorBits, !kRows, 5000},
    {kLSTMC1H1, Lstm, kVectorBits, !kRows, 5000},
    {kGRUH1, Gru, kVectorBits, !kRows, 5000},
    {kGRUHtPart1, Gru, kVectorBits, !kRows, 5000},
    {kGRUHtPart2, Gru, kVectorBits, !kRows, 5000},
    {kSeqPool, SeqPool, kBitsFree, kRows},
    {kEmbSeqPool, EmbSeqPool, kBitsFree, kRows, 5000},
    {kSgd, Sgd, kVectorBits, kRows, 5000},
    {kMatMul, MatMul, kBitsFree, kRows, 1100},
    {kVGeluTanh, Unary, kVectorBits},
    {kVSilu, Unary, kVectorBits},
    {kRMSNorm, RmsNorm, kBitsFree, kRows},
    {kRoPE, Rope, kVectorBits, kRows, 5000},
    {kRoPEInterleaved, Rope, kVectorBits, kRows, 5000},
    {kMaskedSoftmax, MaskedSoftmax, kBitsFree, kRows},
    {kCausalSoftmax, MaskedSoftmax, kBitsFree, kRows},
    {kArgMax, ArgMax, kBitsFree, kRows},
    {kAdam, Adam, kVectorBits, !kRows, 5000},
    {kAdamW, Adam, kVectorBits, !kRows, 5000},
    {kLogSoftmax, LogSoftmax, kBitsFree, kRows},
};

}  // namespace

const Description& DescriptionOf(KernelType kernel) {
  for (const Description& description : kDescriptions) {
    if (description.kernel == kernel) return description;
  }
  throw std::logic_error(Concat("kDescriptions lacks ", to_string(kernel)));
}

}  // namespace jitkern::test
