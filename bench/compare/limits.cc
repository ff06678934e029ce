// What the core can do at best: a problem's FMAs with no memory access, and its
// loads and stores with no arithmetic. Built and loaded like a peer.
#include <algorithm>
#include <array>
#include <cmath>

#include "bench/compare/peer.h"
#include "bench/compare/vector.h"

namespace compare {
namespace {

// Enough independent chains for two pipes with a latency of up to six cycles.
constexpr int kChains = 12;

void Fmas(int64_t steps) {
  Vector factor = {};
  asm volatile("" : "+v"(factor));
  Vector sums[kChains] = {};
  for (; steps > 0; --steps) {
#pragma GCC unroll kChains
    for (Vector& sum : sums) {
      asm volatile("vfmadd231ps %1, %1, %0" : "+v"(sum) : "v"(factor));
    }
  }
}

// Reads kInputs streams of `count` floats, and writes one if kWrites.
template <int kInputs, bool kWrites>
void Stream(const float* in, float* out, int64_t count) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i += kLanes) {
    Vector v;
    for (int input = 0; input < kInputs; ++input) {
      v = Load(in + input * count + i);
      asm volatile("" : "+v"(v));
    }
    if (kWrites) Store(out + i, v);
  }
}

Runner Traffic(const Problem& p) {
  static constexpr std::array kCopies = {Stream<1, true>, Stream<2, true>,
                                         Stream<3, true>, Stream<4, true>};
  const int64_t ratio = std::max<int64_t>(1, p.floats_read / p.floats_written);
  const bool writes = ratio <= std::ssize(kCopies);
  // Several streams draw more from memory than one; short ones gain nothing.
  const int64_t inputs = writes ? ratio : p.floats_read > 16384 ? 4 : 1;
  const auto stream = writes        ? kCopies[ratio - 1]
                      : inputs == 4 ? Stream<4, false>
                                    : Stream<1, false>;
  const int64_t floats = writes ? p.floats_written : p.floats_read / inputs;
  const int64_t count = (floats + kLanes - 1) / kLanes * kLanes;
  const auto in = AllocateFloats(inputs * count);
  // An update in place has half the footprint.
  const auto out = p.op == Op::kSgd ? in : AllocateFloats(count);
  return [in, out, run = RepeatCall(stream, in.get(), out.get(), count)](
             int64_t calls) { run(calls); };
}

}  // namespace
}  // namespace compare

void Enter(const compare::Problem& p, compare::Entries& entries) {
  using compare::Fmas, compare::kChains, compare::kLanes, compare::Traffic;
  if (p.floats_written > 0) entries.push_back({"bandwidth", Traffic(p)});
  if (!p.is_product()) return;
  const double steps = p.flops() / (2 * kLanes * kChains);
  entries.push_back({"FMA", [steps](int64_t calls) {
                       Fmas(std::llround(steps * static_cast<double>(calls)));
                     }});
}

void GetVersion(std::string& version) { version.clear(); }
