// SLEEF's vector functions, at the loosest accuracy that each comes in.
#include <sleef.h>

#include <algorithm>

#include "bench/compare/peer.h"
#include "bench/compare/vector.h"

namespace compare {
namespace {

#ifdef __AVX512F__
Vector Exp(Vector x) { return Sleef_expf16_u10avx512f(x); }
Vector Tanh(Vector x) { return Sleef_tanhf16_u35avx512f(x); }
#else
Vector Exp(Vector x) { return Sleef_expf8_u10avx2(x); }
Vector Tanh(Vector x) { return Sleef_tanhf8_u35avx2(x); }
#endif
Vector Sigmoid(Vector x) { return 1 / (1 + Exp(-x)); }

// The last vector overlaps the one before it.
template <Vector (*kFunction)(Vector)>
void Map(const float* a, float* out, int n) {
  for (int i = 0; i < n; i += kLanes) {
    const int at = std::min(i, n - kLanes);
    Store(out + at, kFunction(Load(a + at)));
  }
}

}  // namespace
}  // namespace compare

void Enter(const compare::Problem& p, compare::Entries& entries) {
  using namespace compare;
  const auto map = p.op == Op::kExp       ? Map<Exp>
                   : p.op == Op::kSigmoid ? Map<Sigmoid>
                   : p.op == Op::kTanh    ? Map<Tanh>
                                          : nullptr;
  if (map != nullptr && p.n >= kLanes)
    entries.push_back({"", RepeatCall(map, p.a, p.out, p.n)});
}

void GetVersion(std::string& version) {
  version = std::to_string(SLEEF_VERSION_MAJOR) + "." +
            std::to_string(SLEEF_VERSION_MINOR);
}
