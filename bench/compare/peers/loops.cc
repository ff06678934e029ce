// What the compiler makes of plain loops. It is allowed to reorder sums.
#include <algorithm>
#include <cmath>

#include "bench/compare/peer.h"

namespace compare {
namespace {

using In = const float* __restrict;
using Out = float* __restrict;

void Add(In a, In b, Out out, int n) {
  for (int i = 0; i < n; ++i) out[i] = a[i] + b[i];
}

void AddRelu(In a, In b, Out out, int n) {
  for (int i = 0; i < n; ++i) out[i] = std::max(a[i] + b[i], 0.0F);
}

void Scale(float factor, In a, Out out, int n) {
  for (int i = 0; i < n; ++i) out[i] = factor * a[i];
}

void Sum(In a, Out out, int n) {
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += a[i];
  *out = sum;
}

void Max(In a, Out out, int n) {
  float max = a[0];
  for (int i = 0; i < n; ++i) max = std::fmax(max, a[i]);
  *out = max;
}

void SeqPool(In a, Out out, int64_t m, int64_t n) {
  for (int64_t i = 0; i < n; ++i) out[i] = a[i];
  for (int64_t row = 1; row < m; ++row) {
    for (int64_t i = 0; i < n; ++i) out[i] += a[row * n + i];
  }
}

void EmbSeqPool(In table, const int64_t* index, Out out, int64_t m, int64_t n) {
  for (int64_t i = 0; i < n; ++i) out[i] = table[index[0] * n + i];
  for (int64_t row = 1; row < m; ++row) {
    const float* entry = table + index[row] * n;
    // Or else GCC jams two rows into one scalar loop.
    asm volatile("" : "+r"(entry));
    for (int64_t i = 0; i < n; ++i) out[i] += entry[i];
  }
}

void Sgd(float rate, In grad, const int64_t* index, Out param, int64_t m,
         int64_t n) {
  for (int64_t row = 0; row < m; ++row) {
    for (int64_t i = 0; i < n; ++i) {
      param[index[row] * n + i] -= rate * grad[row * n + i];
    }
  }
}

// Extends the paths that end in tag `from`, vectorised over the next tag.
void Relax(float score, int from, In transitions, Out best,
           int* __restrict track, int64_t tags) {
  for (int64_t to = 0; to < tags; ++to) {
    const float candidate = score + transitions[to];
    // A mask, since GCC turns a condition into masked stores, which are slow.
    const int better = -static_cast<int>(candidate > best[to]);
    track[to] = (from & better) | (track[to] & ~better);
    best[to] = std::max(best[to], candidate);
  }
}

void Crf(In x, In w, float* alpha, int* track, int64_t steps, int64_t tags) {
  for (int64_t i = 0; i < tags; ++i) alpha[i] = w[i] + x[i];
  for (int64_t at = tags; at < steps * tags; at += tags) {
    const float* previous = alpha + at - tags;
    const float first = previous[0];
    for (int64_t i = 0; i < tags; ++i) alpha[at + i] = first + w[2 * tags + i];
    std::fill_n(track + at, tags, 0);
    for (int from = 1; from < tags; ++from) {
      Relax(previous[from], from, w + (from + 2) * tags, alpha + at, track + at,
            tags);
    }
    for (int64_t i = 0; i < tags; ++i) alpha[at + i] += x[at + i];
  }
}

Runner Solve(const Problem& p) {
  switch (p.op) {
    case Op::kAdd:
      return RepeatCall(Add, p.a, p.b, p.out, p.n);
    case Op::kAddRelu:
      return RepeatCall(AddRelu, p.a, p.b, p.out, p.n);
    case Op::kScale:
      return RepeatCall(Scale, kFactor, p.a, p.out, p.n);
    case Op::kSum:
      return RepeatCall(Sum, p.a, p.out, p.n);
    case Op::kMax:
      return RepeatCall(Max, p.a, p.out, p.n);
    case Op::kSeqPool:
      return RepeatCall(SeqPool, p.a, p.out, p.m, p.n);
    case Op::kEmbSeqPool:
      return RepeatCall(EmbSeqPool, p.a, p.index, p.out, p.m, p.n);
    case Op::kSgd:
      return RepeatCall(Sgd, kFactor, p.a, p.index, p.out, p.m, p.n);
    case Op::kCrf:
      return RepeatCall(Crf, p.a, p.b, p.out, p.track, p.m, p.n);
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace compare

void Enter(const compare::Problem& p, compare::Entries& entries) {
  if (auto run = compare::Solve(p)) entries.push_back({"", run});
}

void GetVersion(std::string& version) { version = COMPARE_COMPILER; }
