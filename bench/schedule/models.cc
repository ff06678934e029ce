#include "bench/schedule/models.h"

#include <cmath>
#include <random>
#include <utility>

#include "jit/base/narrow_float.h"
#include "jit/base/text.h"
#include "jitkern/gemm.h"

namespace schedule {
namespace {

using jitkern::Buffer, jitkern::BufferBuilder, jitkern::Concat, jitkern::DType,
    jitkern::Graph, jitkern::kDynamic, jitkern::Shape;

Buffer Random(const Shape& shape, double limit = 1, DType dtype = DType::kF32) {
  return BufferBuilder(dtype, shape).Random(-limit, limit).Build();
}

// Their size keeps the variance of a sum of `terms`.
void AddWeights(Graph& graph, const std::string& name, const Shape& shape,
                int64_t terms, int64_t outputs) {
  graph.Adopt(name + "_w",
              Random(shape, std::sqrt(3.0 / static_cast<double>(terms))));
  graph.Adopt(name + "_b", Random({outputs}, 0.1));
}

template <class... Buffers>
Model Finish(Graph& graph, Graph::Node output, Buffers... inputs) {
  graph.Output(output);
  Model model = {graph.CompileAndClear(), {}};
  (model.inputs.push_back(std::move(inputs)), ...);
  return model;
}

constexpr int64_t kBertWidth = 768;

Graph BertLayer() {
  Graph layer;
  layer.Input("x", {1, kDynamic, kBertWidth});
  layer.Input("mask", {1, 1, 1, kDynamic});
  for (const char* name : {"q", "k", "v", "mix"})
    AddWeights(layer, name, {kBertWidth, kBertWidth}, kBertWidth, kBertWidth);
  AddWeights(layer, "up", {kBertWidth, 4 * kBertWidth}, kBertWidth,
             4 * kBertWidth);
  AddWeights(layer, "down", {4 * kBertWidth, kBertWidth}, 4 * kBertWidth,
             kBertWidth);
  AddWeights(layer, "norm", {kBertWidth}, 1, kBertWidth);
  layer.Define(R"(
    q = transpose(reshape(matmul(x, q_w) + q_b, [0, 0, 12, 64]), [0, 2, 1, 3])
    k = transpose(reshape(matmul(x, k_w) + k_b, [0, 0, 12, 64]), [0, 2, 1, 3])
    v = transpose(reshape(matmul(x, v_w) + v_b, [0, 0, 12, 64]), [0, 2, 1, 3])
    z = reshape(transpose(attention(q, k, v, mask), [0, 2, 1, 3]), [0, 0, -1])
    h = layer_norm(matmul(z, mix_w) + mix_b + x, norm_w, norm_b)
    u = gelu(matmul(h, up_w) + up_b)
    y = layer_norm(matmul(u, down_w) + down_b + h, norm_w, norm_b))");
  layer.Output("y");
  return layer;
}

Model Bert(int64_t tokens) {
  constexpr int64_t kWords = 30522;
  Graph graph;
  graph.Input("ids", {1, kDynamic}, DType::kI64);
  graph.Input("seen", {1, kDynamic});
  graph.Adopt("words", Random({kWords, kBertWidth}));
  graph.Adopt("positions", Random({512, kBertWidth}));
  AddWeights(graph, "norm", {kBertWidth}, 1, kBertWidth);
  graph.Define(R"(
    x = layer_norm(gather(words, ids) + slice(positions, 0, 0, shape(ids, 1)), norm_w, norm_b)
    mask = unsqueeze(seen == 0 ? -inf : 0, [1, 2]))");
  Graph::Node x = graph.Find("x");
  for (int i = 0; i < 12; ++i)
    x = graph.Call(BertLayer(), {x, graph.Find("mask")})[0];
  return Finish(
      graph, x,
      BufferBuilder(DType::kI64, {1, tokens}).Random(0, kWords).Build(),
      BufferBuilder(DType::kF32, {1, tokens}).Fill(1).Build());
}

// With its batch norms folded in, as exporters write it.
Model ResNet18() {
  Graph graph;
  int count = 0;
  const auto conv = [&](const std::string& x, int64_t from, int64_t to,
                        int64_t size, int stride) {
    const std::string name = Concat("conv", count++);
    AddWeights(graph, name, {to, from, size, size}, from * size * size, to);
    const int64_t pad = size / 2;
    return Concat("conv(", x, ", ", name, "_w, ", name,
                  "_b, strides = ", to_string(Shape{stride, stride}),
                  ", pads = ", to_string(Shape{pad, pad, pad, pad}), ")");
  };
  graph.Input("image", {kDynamic, 3, 224, 224});
  graph.Define(Concat(
      "x0 = max_pool(relu(", conv("image", 3, 64, 7, 2),
      "), kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1])"));
  int64_t from = 64;
  for (int block = 0; block < 8; ++block) {
    const int64_t to = 64 << (block / 2);
    const std::string x = Concat("x", block);
    const std::string inner =
        Concat("relu(", conv(x, from, to, 3, from == to ? 1 : 2), ")");
    const std::string shortcut = from == to ? x : conv(x, from, to, 1, 2);
    graph.Define(Concat("x", block + 1, " = relu(", conv(inner, to, to, 3, 1),
                        " + ", shortcut, ")"));
    from = to;
  }
  AddWeights(graph, "classes", {512, 1000}, 512, 1000);
  graph.Define(
      "y = matmul(reshape(global_average_pool(x8), [0, 512]), classes_w) + "
      "classes_b");
  return Finish(graph, graph.Find("y"), Random({1, 3, 224, 224}));
}

void AddQ4Weights(Graph& graph, const char* name, int64_t n, int64_t k) {
  const jitkern::GemmDesc desc = {.n = n,
                                  .k = k,
                                  .format = jitkern::WeightFormat::kQ4_0,
                                  .compute = jitkern::Compute::kI8};
  const jitkern::BlockSize block = jitkern::BlockSizeOf(desc.format);
  std::vector<uint16_t> words(n * k / block.weights * block.bytes / 2);
  std::minstd_rand random;
  for (uint16_t& word : words) word = static_cast<uint16_t>(random());
  // Each block starts with its scale.
  const uint16_t scale =
      jitkern::Narrow(0.2F / std::sqrt(static_cast<float>(k)), DType::kF16);
  for (size_t i = 0; i < words.size(); i += block.bytes / 2) words[i] = scale;
  graph.Share(name,
              jitkern::Gemm(desc).PackBlocks(words.data(), 2 * words.size()));
}

// Of Llama 3 8B's widths. The new keys and values join those of the `past`.
Model DecoderLayer(int64_t tokens, int64_t past) {
  constexpr int64_t kWidth = 4096;
  constexpr int64_t kInner = 14336;
  Graph graph;
  graph.Input("x", {kDynamic, kWidth});
  for (const char* name : {"cosines", "sines"})
    graph.Input(name, {kDynamic, 64});
  for (const char* name : {"past_k", "past_v"})
    graph.Input(name, {8, kDynamic, 128}, DType::kF16);
  graph.Adopt("gain", Random({kWidth}));
  for (const char* name : {"wq", "wo"})
    AddQ4Weights(graph, name, kWidth, kWidth);
  for (const char* name : {"wk", "wv"}) AddQ4Weights(graph, name, 1024, kWidth);
  for (const char* name : {"gate", "up"})
    AddQ4Weights(graph, name, kInner, kWidth);
  AddQ4Weights(graph, "down", kWidth, kInner);
  graph.Define(R"(
    a = rms_norm(x, gain)
    q = reshape(matmul(a, wq, transpose_b = true, compute = i8), [0, 32, 128])
    k = reshape(matmul(a, wk, transpose_b = true, compute = i8), [0, 8, 128])
    v = reshape(matmul(a, wv, transpose_b = true, compute = i8), [0, 8, 128])
    keys = concat(past_k, cast(transpose(rope(k, cosines, sines), [1, 0, 2]), f16), axis = 1)
    values = concat(past_v, cast(transpose(v, [1, 0, 2]), f16), axis = 1)
    z = attention(transpose(rope(q, cosines, sines), [1, 0, 2]), keys, values, causal = true)
    h = x + matmul(reshape(transpose(z, [1, 0, 2]), [0, -1]), wo, transpose_b = true, compute = i8)
    b = rms_norm(h, gain)
    u = silu(matmul(b, gate, transpose_b = true, compute = i8)) * matmul(b, up, transpose_b = true, compute = i8)
    y = h + matmul(u, down, transpose_b = true, compute = i8))");
  return Finish(graph, graph.Find("y"), Random({tokens, kWidth}),
                Random({tokens, 64}), Random({tokens, 64}),
                Random({8, past, 128}, 1, DType::kF16),
                Random({8, past, 128}, 1, DType::kF16));
}

}  // namespace

std::vector<NamedModel> Models() {
  return {
      {"BERT-base, 128 tokens", [] { return Bert(128); }},
      {"ResNet-18", ResNet18},
      {"Decoder layer, a prompt of 128", [] { return DecoderLayer(128, 0); }},
      {"Decoder layer, one token after 512",
       [] { return DecoderLayer(1, 512); }}};
}

}  // namespace schedule
