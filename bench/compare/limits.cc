// What the core can do at best: a problem's multiplications with no memory
// access, and its loads and stores with no arithmetic. Built and loaded like a
// peer.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "bench/compare/peer.h"
#include "bench/compare/vector.h"

namespace compare {
namespace {

// Enough independent chains for two pipes with a latency of up to six cycles.
constexpr int kChains = 12;

#if defined(__AVX512F__) && defined(__AVX512VNNI__)
#define COMPARE_DOT "vpdpbusd"
#elif defined(__AVXVNNI__)
#define COMPARE_DOT "%{vex%} vpdpbusd"
#else
#define COMPARE_DOT "vpmaddubsw"
#endif

// Each instruction makes one product in a lane if they are floats, and four if
// they are bytes.
template <int kProducts>
Runner Multiplications(const Problem& p) {
  const double steps = p.flops() / (2 * kProducts * kLanes * kChains);
  return [steps](int64_t calls) {
    Vector factor = {};
    asm volatile("" : "+v"(factor));
    Vector sums[kChains] = {};
    for (auto left = std::llround(steps * static_cast<double>(calls)); left > 0;
         --left) {
#pragma GCC unroll kChains
      for (Vector& sum : sums) {
        if constexpr (kProducts == 1) {
          asm volatile("vfmadd231ps %1, %1, %0" : "+v"(sum) : "v"(factor));
        } else {
          asm volatile(COMPARE_DOT " %1, %1, %0" : "+v"(sum) : "v"(factor));
        }
      }
    }
  };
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

// Reads the next copy of the weights, on huge pages. How many streams draw most
// from memory depends on the CPU, so each count is an entry.
void EnterMemory(const Problem& p, Entries& entries) {
  constexpr size_t kHugePage = size_t{2} << 20;
  const int64_t floats = (p.code_bytes / 4 / (8 * kLanes) + 1) * 8 * kLanes;
  const size_t bytes = (floats * 4 * p.copies() / kHugePage + 1) * kHugePage;
  const std::shared_ptr<float> memory(
      static_cast<float*>(std::aligned_alloc(kHugePage, bytes)), std::free);
  madvise(memory.get(), bytes, MADV_HUGEPAGE);
  std::memset(memory.get(), 1, bytes);
  const auto next = std::make_shared<size_t>();
  for (const auto& [stream, count] :
       {std::pair{&Stream<1, false>, 1}, std::pair{&Stream<2, false>, 2},
        std::pair{&Stream<4, false>, 4}, std::pair{&Stream<8, false>, 8}}) {
    entries.push_back(
        {"memory", Repeat([=, stream = stream, each = floats / count,
                           copies = p.copies()] {
           stream(memory.get() + ++*next % copies * floats, nullptr, each);
         })});
  }
}

}  // namespace
}  // namespace compare

void Enter(const compare::Problem& p, compare::Entries& entries) {
  using compare::EnterMemory, compare::Multiplications, compare::Traffic;
  if (p.traits.from_memory) {
    EnterMemory(p, entries);
  } else if (p.floats_written > 0) {
    entries.push_back({"bandwidth", Traffic(p)});
  }
  if (p.is_quantized()) {
    entries.push_back({"dot products", Multiplications<4>(p)});
  } else if (p.flops() > 0) {
    entries.push_back({"FMA", Multiplications<1>(p)});
  }
}

void GetVersion(std::string& version) { version.clear(); }
