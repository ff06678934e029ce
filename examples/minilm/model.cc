#include "model.h"

#include <fstream>
#include <string>
#include <utility>

namespace minilm {
namespace {

namespace jit = jitkern;
using std::filesystem::path;

constexpr int kVocabulary = 30522, kMaxTokens = 512, kLayers = 6;
constexpr int kHidden = 384, kInner = 1536;

constexpr const char* kEmbedding = R"(
  sum = gather(words, ids) + slice(positions, 0, 0, shape(ids, 1)) + segment
  embedded = layer_norm(sum, norm_w, norm_b, epsilon = 1e-12)
  hidden = unsqueeze(mask == 0 ? -inf : 0, [1, 2]))";
constexpr const char* kLayer = R"(
  heads = transpose(reshape(matmul(x, qkv_w) + qkv_b, [0, 0, 36, 32]), [0, 2, 1, 3])
  q, k, v = split(heads, 3, axis = 1)
  z = reshape(transpose(attention(q, k, v, hidden), [0, 2, 1, 3]), [0, 0, -1])
  h = layer_norm(matmul(z, mix_w) + mix_b + x, mix_norm_w, mix_norm_b, epsilon = 1e-12)
  u = gelu(matmul(h, up_w) + up_b)
  y = layer_norm(matmul(u, down_w) + down_b + h, norm_w, norm_b, epsilon = 1e-12))";
constexpr const char* kPooling = R"(
  mean = reduce_sum(states * unsqueeze(mask, [2]), [1], keepdims = false) / row_sum(mask))";

void Read(jit::Graph& graph, const path& folder, const std::string& name,
          const jit::Shape& shape) {
  jit::Buffer tensor = jit::BufferBuilder(jit::DType::kF32, shape).Build();
  std::ifstream file(folder / name, std::ios::binary);
  file.read(static_cast<char*>(tensor.data()), tensor.size() * 4);
  if (!file || file.peek() != EOF) {
    throw jit::Error((folder / name).string() +
                     " does not hold floats of shape " + to_string(shape));
  }
  graph.Adopt(name, std::move(tensor));
}

void ReadWithBias(jit::Graph& graph, const path& folder,
                  const std::string& name, const jit::Shape& shape) {
  Read(graph, folder, name + "_w", shape);
  Read(graph, folder, name + "_b", {shape[shape.rank() - 1]});
}

jit::Graph Layer(const path& folder) {
  jit::Graph layer;
  layer.Input("x", {jit::kDynamic, jit::kDynamic, kHidden});
  layer.Input("hidden", {jit::kDynamic, 1, 1, jit::kDynamic});
  ReadWithBias(layer, folder, "qkv", {kHidden, 3 * kHidden});
  ReadWithBias(layer, folder, "mix", {kHidden, kHidden});
  ReadWithBias(layer, folder, "mix_norm", {kHidden});
  ReadWithBias(layer, folder, "up", {kHidden, kInner});
  ReadWithBias(layer, folder, "down", {kInner, kHidden});
  ReadWithBias(layer, folder, "norm", {kHidden});
  layer.Define(kLayer);
  layer.Output("y");
  return layer;
}

}  // namespace

jit::Program Compile(const path& folder) {
  jit::Graph model;
  model.Input("ids", {jit::kDynamic, jit::kDynamic}, jit::DType::kI64);
  model.Input("mask", {jit::kDynamic, jit::kDynamic});
  Read(model, folder, "words", {kVocabulary, kHidden});
  Read(model, folder, "positions", {kMaxTokens, kHidden});
  Read(model, folder, "segment", {kHidden});
  ReadWithBias(model, folder, "norm", {kHidden});
  model.Define(kEmbedding);
  jit::Graph::Node x = model.Find("embedded");
  for (int i = 0; i < kLayers; ++i) {
    x = model.Call(Layer(folder / std::to_string(i)),
                   {x, model.Find("hidden")})[0];
  }
  model.Name("states", x);
  model.Define(kPooling);
  model.Output("mean");
  return model.CompileAndClear();
}

}  // namespace minilm
