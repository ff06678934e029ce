// Quantized weights, rounded from a normal distribution as a model's are.
#ifndef JITKERN_BENCH_COMPARE_WEIGHTS_H_
#define JITKERN_BENCH_COMPARE_WEIGHTS_H_

#include <cstdint>
#include <random>
#include <vector>

#include "bench/compare/peer.h"

namespace compare {

using Quantizer = decltype(&Quantize);

struct Weights {
  std::vector<uint8_t> codes;
  std::vector<float> scales;  // empty where the blocks hold them
};

// Also writes what they stand for to p.b. Only GGUF's formats need `quantize`.
Weights DrawWeights(const Problem& p, Quantizer quantize, std::mt19937& random);

}  // namespace compare

#endif  // JITKERN_BENCH_COMPARE_WEIGHTS_H_
