// A Llama's sizes and its packed weights.
#ifndef JITKERN_EXAMPLES_LLM_WEIGHTS_H_
#define JITKERN_EXAMPLES_LLM_WEIGHTS_H_

#include <jitkern/gemm.h>

#include <cstdint>
#include <string>
#include <vector>

namespace llm {

struct Dense {
  jitkern::Gemm gemm;
  jitkern::PackedWeights weights;
  jitkern::PackedWeights gate = {};  // if the Gemm is gated
};

struct Layer {
  std::vector<float> attention_norm;
  // Q, K and V side by side. Neighbours of one format are one product.
  std::vector<Dense> qkv;
  Dense mix;  // adds to its output
  std::vector<float> feed_forward_norm;
  Dense up;    // silu(gate) * up
  Dense down;  // adds to its output
};

struct Sizes {
  int64_t vocabulary, width, hidden, heads, kv_heads, head_size, rotary_size;
  int64_t context;  // that the model was trained for
};

struct Weights {
  Sizes sizes;
  float epsilon;
  std::vector<double> frequencies;  // of RoPE's pairs, in radians a token
  jitkern::PackedWeights embedding;
  std::vector<Layer> layers;
  std::vector<float> output_norm;
  Dense output;  // shares the embedding's memory if they are tied
};

Weights ReadWeights(const std::string& path, const jitkern::Executor& executor);

}  // namespace llm

#endif  // JITKERN_EXAMPLES_LLM_WEIGHTS_H_
