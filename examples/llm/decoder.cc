#include "decoder.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace llm {
namespace {

namespace jit = jitkern;
using jit::DType;

jit::Buffer Floats(int64_t rows, int64_t columns) {
  return jit::BufferBuilder(DType::kF32, {rows, columns}).Build();
}

float* Row(jit::Buffer& matrix, int64_t row = 0) {
  return matrix.data<float>() + row * matrix.shape()[1];
}

jit::Rope RopeInto(DType out, const Sizes& s) {
  return jit::Rope({.head_size = s.head_size,
                    .rotary_size = s.rotary_size,
                    .interleaved = true,
                    .out = out});
}

}  // namespace

Decoder::Decoder(const Weights& weights, int64_t context,
                 jit::Executor executor, int64_t outputs)
    : weights_(weights),
      s_(weights.sizes),
      context_(context),
      batch_(std::min(context, kBatch)),
      qkv_width_((s_.heads + 2 * s_.kv_heads) * s_.head_size),
      in_qkv_{.token = qkv_width_},
      in_cache_{.token = s_.head_size, .head = context * s_.head_size},
      executor_(std::move(executor)),
      rms_norm_(
          jit::KernelFuncs<jit::RMSNormTuple<float>>::Cache().At(s_.width)),
      turn_queries_(RopeInto(DType::kF32, s_)),
      turn_keys_(RopeInto(DType::kF16, s_)),
      narrow_(DType::kF32, DType::kF16),
      attention_({.heads = s_.heads,
                  .kv_heads = s_.kv_heads,
                  .head_size = s_.head_size,
                  .causal = true,
                  .kv = DType::kF16}),
      cache_(
          jit::BufferBuilder(DType::kF16, {std::ssize(weights.layers), 2,
                                           s_.kv_heads, context, s_.head_size})
              .Build()),
      cos_(Floats(batch_, s_.rotary_size / 2)),
      sin_(Floats(batch_, s_.rotary_size / 2)),
      state_(Floats(batch_, s_.width)),
      normal_(Floats(batch_, s_.width)),
      qkv_(Floats(batch_, qkv_width_)),
      attended_(Floats(batch_, s_.heads * s_.head_size)),
      hidden_(Floats(batch_, s_.hidden)),
      logits_(Floats(outputs, s_.vocabulary)) {
  size_t bytes = attention_.workspace_size({.queries = batch_, .keys = context},
                                           executor_);
  const auto make_room = [&](const Dense& dense) {
    bytes = std::max(bytes, dense.gemm.workspace_size({.m = batch_}));
  };
  for (const Layer& layer : weights.layers) {
    std::ranges::for_each(layer.qkv, make_room);
    for (const Dense& dense : {layer.mix, layer.up, layer.down})
      make_room(dense);
  }
  make_room(weights.output);
  workspace_.resize(bytes);
}

std::span<const float> Decoder::Run(std::span<const Token> tokens,
                                    int64_t position, int64_t outputs) {
  if (position + std::ssize(tokens) > context_ ||
      outputs > std::min({std::ssize(tokens), batch_, logits_.shape()[0]})) {
    throw std::out_of_range("the decoder has no room for these tokens");
  }
  // The odd batch goes first, so that the last has all the outputs.
  while (!tokens.empty()) {
    const int64_t rows = (std::ssize(tokens) - 1) % batch_ + 1;
    RunBatch(tokens.first(rows), position,
             rows == std::ssize(tokens) ? outputs : 0);
    tokens = tokens.subspan(rows);
    position += rows;
  }
  return {Row(logits_), Row(logits_, outputs)};
}

void Decoder::RunBatch(std::span<const Token> tokens, int64_t position,
                       int64_t outputs) {
  Embed(tokens, position);
  int64_t rows = std::ssize(tokens);
  float* x = Row(state_);
  for (int64_t i = 0; const Layer& layer : weights_.layers) {
    Normalize(x, layer.attention_norm, rows);
    for (float* to = Row(qkv_); const Dense& part : layer.qkv) {
      Multiply(part, Row(normal_), rows, to, qkv_width_);
      to += part.weights.n();
    }
    Remember(i, rows, position);
    // After the last cache is filled, only the rows that give logits matter.
    const int64_t skipped =
        &layer == &weights_.layers.back() ? rows - outputs : 0;
    x += skipped * s_.width;
    rows -= skipped;
    Attend(i++, skipped, rows, position + std::ssize(tokens));
    Multiply(layer.mix, Row(attended_), rows, x);
    Normalize(x, layer.feed_forward_norm, rows);
    Multiply(layer.up, Row(normal_), rows, Row(hidden_));
    Multiply(layer.down, Row(hidden_), rows, x);
  }
  Normalize(x, weights_.output_norm, rows);
  Multiply(weights_.output, Row(normal_), rows, Row(logits_));
}

void Decoder::Embed(std::span<const Token> tokens, int64_t position) {
  for (int64_t row = 0; row < std::ssize(tokens); ++row) {
    weights_.embedding.ReadRow(tokens[row], Row(state_, row));
    for (size_t pair = 0; pair < weights_.frequencies.size(); ++pair) {
      const double angle = weights_.frequencies[pair] * (position + row);
      Row(cos_, row)[pair] = static_cast<float>(std::cos(angle));
      Row(sin_, row)[pair] = static_cast<float>(std::sin(angle));
    }
  }
}

void Decoder::Normalize(const float* x, const std::vector<float>& scale,
                        int64_t rows) {
  rms_norm_(x, Row(normal_), scale.data(), static_cast<int>(rows),
            weights_.epsilon, static_cast<int>(s_.width));
}

void Decoder::Multiply(const Dense& dense, const float* a, int64_t rows,
                       float* c, int64_t ldc) {
  const jit::GemmDesc& desc = dense.gemm.desc();
  dense.gemm.Run({.m = rows,
                  .a = a,
                  .packed = &dense.weights,
                  .residual = desc.residual ? c : nullptr,
                  .c = c,
                  .ldc = ldc,
                  .workspace = workspace_.data(),
                  .workspace_bytes = workspace_.size(),
                  .gate = desc.gated ? &dense.gate : nullptr},
                 executor_);
}

uint16_t* Decoder::Cache(int64_t layer, bool values) {
  return cache_.data<uint16_t>() +
         (2 * layer + values) * s_.kv_heads * in_cache_.head;
}

// Turns the queries in place, and writes the keys and values into the cache.
void Decoder::Remember(int64_t layer, int64_t rows, int64_t position) {
  float* q = Row(qkv_);
  const float* k = q + s_.heads * s_.head_size;
  const float* v = k + s_.kv_heads * s_.head_size;
  const int64_t at = position * in_cache_.token;
  turn_queries_.Run(
      {rows, s_.heads, q, Row(cos_), Row(sin_), q, in_qkv_, in_qkv_});
  turn_keys_.Run({rows, s_.kv_heads, k, Row(cos_), Row(sin_),
                  Cache(layer, false) + at, in_qkv_, in_cache_});
  narrow_.Run({rows, s_.kv_heads, s_.head_size, v, Cache(layer, true) + at,
               in_qkv_, in_cache_});
}

void Decoder::Attend(int64_t layer, int64_t first_row, int64_t rows,
                     int64_t keys) {
  attention_.Run({.queries = rows,
                  .keys = keys,
                  .q = Row(qkv_, first_row),
                  .k = Cache(layer, false),
                  .v = Cache(layer, true),
                  .out = Row(attended_),
                  .workspace = workspace_.data(),
                  .workspace_bytes = workspace_.size(),
                  .q_strides = in_qkv_,
                  .k_strides = in_cache_,
                  .v_strides = in_cache_},
                 executor_);
}

}  // namespace llm
