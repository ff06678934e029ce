// What a peer implements. Each peer is a module of its own, so that its symbols
// and compiler flags meet no other's, and a missing one is only a missing file.
#ifndef JITKERN_BENCH_COMPARE_PEER_H_
#define JITKERN_BENCH_COMPARE_PEER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "bench/compare/problem.h"

namespace compare {

// Solves a problem that many times over. All preparation is already done.
using Runner = std::function<void(int64_t calls)>;

// One of a peer's ways to solve a problem. Its fastest right one counts.
struct Entry {
  std::string variant;
  Runner run;
  // Not timed: moves the result to Problem::out, if `run` leaves it elsewhere.
  std::function<void()> collect = {};
};
using Entries = std::vector<Entry>;

template <class Body>
Runner Repeat(Body body) {
  return [body](int64_t calls) mutable {
    for (; calls > 0; --calls) body();
  };
}

// Each call goes to the next of p.copies() bodies, which `make` returns.
template <class Make>
Runner RepeatOverCopies(const Problem& p, Make make) {
  const auto bodies = std::make_shared<std::vector<decltype(make())>>();
  while (bodies->size() < p.copies()) bodies->push_back(make());
  return Repeat([bodies, next = size_t{0}]() mutable {
    (*bodies)[next]();
    if (++next == bodies->size()) next = 0;
  });
}

// Calls through a pointer that the compiler cannot see through, so that no
// contender is inlined or specialised on its arguments.
template <class Function, class... Args>
Runner RepeatCall(Function* function, Args... args) {
  return Repeat([=]() mutable {
    Function* opaque = function;
    asm volatile("" : "+r"(opaque));
    opaque(args...);
  });
}

struct MatMulKey {
  int m, n, k;
};

// Calls `look_up` with the next of 32,768 keys, or with the first eight in
// turn. Sizes run from 1 to 32; the odd multiplier visits each combination
// once.
template <class LookUp>
Runner RepeatLookup(Op op, LookUp look_up) {
  std::vector<MatMulKey> keys(op == Op::kCachedLookup ? 8 : 32768);
  for (int bits = 0; MatMulKey & key : keys) {
    bits = (bits + 20251) % 32768;
    key = {bits % 32 + 1, bits / 32 % 32 + 1, bits / 1024 + 1};
  }
  return [=, next = size_t{0}](int64_t calls) mutable {
    const MatMulKey* const first = keys.data();
    const size_t mask = keys.size() - 1;
    const size_t end = next + calls;
    for (size_t i = next; i != end; ++i) {
      asm volatile("" : : "r"(look_up(first[i & mask])));
    }
    next = end;
  };
}

// Zeros that start on a page, shared so that a Runner can keep them.
inline std::shared_ptr<float[]> AllocateFloats(size_t count) {
  static constexpr std::align_val_t kPage{4096};
  return {new (kPage) float[count](),
          [](float* data) { operator delete[](data, kPage); }};
}

}  // namespace compare

extern "C" {
// Adds the peer's entries for the problem, if it has any.
[[gnu::visibility("default")]] void Enter(const compare::Problem& p,
                                          compare::Entries& entries);
// Empty where the peer does not tell.
[[gnu::visibility("default")]] void GetVersion(std::string& version);
// ggml alone has this. Gives the blocks of one row of weights, and replaces
// the weights by what the blocks stand for.
[[gnu::visibility("default")]] void Quantize(const std::string& format,
                                             std::vector<float>& row,
                                             std::vector<uint8_t>& blocks);
}

#endif  // JITKERN_BENCH_COMPARE_PEER_H_
