// A Llama decoder on jitkern's public headers.
#ifndef JITKERN_EXAMPLES_LLM_DECODER_H_
#define JITKERN_EXAMPLES_LLM_DECODER_H_

#include <jitkern/attention.h>
#include <jitkern/buffer.h>
#include <jitkern/kernels.h>

#include <cstdint>
#include <span>
#include <vector>

#include "weights.h"

namespace llm {

using Token = int32_t;

// The constructor generates all the code and allocates all the memory.
class Decoder {
 public:
  // The tokens that go through the layers together.
  static constexpr int64_t kBatch = 512;

  // Holds `context` tokens, and gives logits for up to `outputs` of them.
  Decoder(const Weights& weights, int64_t context, jitkern::Executor executor,
          int64_t outputs = 1);

  // Puts `tokens` at `position`, in place of all that was there from then on.
  // Gives the logits after each of the last `outputs`, which share a batch.
  std::span<const float> Run(std::span<const Token> tokens, int64_t position,
                             int64_t outputs = 1);

 private:
  void RunBatch(std::span<const Token> tokens, int64_t position,
                int64_t outputs);
  void Embed(std::span<const Token> tokens, int64_t position);
  void Normalize(const float* x, const std::vector<float>& scale, int64_t rows);
  void Multiply(const Dense& dense, const float* a, int64_t rows, float* c,
                int64_t ldc = 0);
  void Remember(int64_t layer, int64_t rows, int64_t position);
  void Attend(int64_t layer, int64_t first_row, int64_t rows, int64_t keys);
  uint16_t* Cache(int64_t layer, bool values);

  const Weights& weights_;
  const Sizes& s_;
  const int64_t context_, batch_, qkv_width_;
  const jitkern::HeadStrides in_qkv_, in_cache_;
  const jitkern::Executor executor_;
  const jitkern::RMSNormTuple<float>::func_type rms_norm_;
  const jitkern::Rope turn_queries_, turn_keys_;
  const jitkern::Converter narrow_;
  const jitkern::Attention attention_;
  jitkern::Buffer cache_;  // f16 [layer][keys or values][head][token][size]
  jitkern::Buffer cos_, sin_, state_, normal_, qkv_, attended_, hidden_,
      logits_;
  std::vector<char> workspace_;
};

}  // namespace llm

#endif  // JITKERN_EXAMPLES_LLM_DECODER_H_
