// Prints, as JSON, what test_llm.py asks of the decoder on one model: how far
// it is from llama.cpp, and what decoding allocates and generates.
#include <jitkern/runtime.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include "examples/llm/compare.h"
#include "examples/llm/llama_cpp.h"
#include "examples/llm/threads.h"
#include "tests/support/allocations.h"

int main(int /*argc*/, char** argv) {
  constexpr int kPrompt = 530;  // more than a batch
  constexpr int kContext = 560;
  llm::QuietenLlamaCpp();
  const llm::Weights weights = llm::ReadWeights(argv[1], {});
  llm::Decoder ours(weights, kContext, llm::OpenMpExecutor(2));
  llm::PeerDecoder theirs(argv[1], kContext, 1, /*flash_attention=*/false);
  std::vector<llm::Token> all(kContext);
  for (int i = 0; i < kContext; ++i) {
    all[i] = static_cast<llm::Token>(i * i % weights.sizes.vocabulary);
  }
  const std::span<const llm::Token> tokens = all;
  const int64_t kernels = jitkern::Stats().kernels_generated;
  int allocations = 0;
  double divergence = 0;
  for (int at = 0, step = kPrompt; at < kContext; at += step, step = 1) {
    std::span<const float> logits;
    allocations += jitkern::test::CountAllocations(
        [&] { logits = ours.Run(tokens.subspan(at, step), at); });
    divergence +=
        llm::Divergence(theirs.Run(tokens.subspan(at, step), at), logits);
  }
  std::printf(R"({"divergence": %g, "allocations": %d, "generated": %ld})",
              divergence / (1 + kContext - kPrompt), allocations,
              jitkern::Stats().kernels_generated - kernels);
}
