#include "weights.h"

#include <cmath>
#include <utility>

#include "model_file.h"

namespace llm {
namespace {

namespace jit = jitkern;

Dense Pack(const Matrix& matrix, jit::GemmDesc desc,
           const jit::Executor& executor) {
  const auto& [encoding, n, k, bytes] = matrix;
  const bool plain = encoding.format == jit::WeightFormat::kPlain;
  desc.n = n, desc.k = k, desc.transpose_b = true;
  desc.format = encoding.format, desc.weights = encoding.dtype;
  desc.compute = plain ? jit::Compute::kF32 : jit::Compute::kI8;
  const jit::Gemm gemm(desc);
  return {gemm,
          plain ? gemm.Pack({bytes.data(), encoding.dtype, {n, k}}, executor)
                : gemm.PackBlocks(bytes.data(), bytes.size(), executor)};
}

Matrix Widen(const Matrix& matrix, const jit::Executor& executor) {
  const jit::PackedWeights packed = Pack(matrix, {}, executor).weights;
  Matrix wide = {{}, matrix.rows, matrix.columns, {}};
  wide.bytes.resize(wide.rows * wide.columns * sizeof(float));
  for (int64_t row = 0; row < wide.rows; ++row) {
    packed.ReadRow(
        row, reinterpret_cast<float*>(wide.bytes.data()) + row * wide.columns);
  }
  return wide;
}

// A gated product has one format. The rare file that mixes two gets floats.
Dense PackGated(const Matrix& gate, const Matrix& up,
                const jit::Executor& executor) {
  if (gate.encoding != up.encoding) {
    return PackGated(Widen(gate, executor), Widen(up, executor), executor);
  }
  const jit::GemmDesc swiglu = {.activation = jit::kVSilu, .gated = true};
  Dense dense = Pack(up, swiglu, executor);
  dense.gate = Pack(gate, swiglu, executor).weights;
  return dense;
}

std::vector<Dense> PackSideBySide(std::vector<Matrix> matrices,
                                  const jit::Executor& executor) {
  std::vector<Dense> products;
  for (auto first = matrices.begin(), next = first; first != matrices.end();
       first = next) {
    while (++next != matrices.end() && next->encoding == first->encoding) {
      first->rows += next->rows;
      first->bytes.insert(first->bytes.end(), next->bytes.begin(),
                          next->bytes.end());
    }
    products.push_back(Pack(*first, {}, executor));
  }
  return products;
}

Layer ReadLayer(ModelFile& file, int index, const Sizes& s,
                const jit::Executor& executor) {
  const auto name = [&](const char* part) {
    return "blk." + std::to_string(index) + "." + part + ".weight";
  };
  const auto read = [&](const char* part, int64_t rows, int64_t columns) {
    return file.ReadMatrix(name(part), rows, columns);
  };
  const int64_t queries = s.heads * s.head_size;
  const int64_t keys = s.kv_heads * s.head_size;
  return {.attention_norm = file.ReadVector(name("attn_norm"), s.width),
          .qkv = PackSideBySide(
              {read("attn_q", queries, s.width), read("attn_k", keys, s.width),
               read("attn_v", keys, s.width)},
              executor),
          .mix = Pack(read("attn_output", s.width, queries), {.residual = true},
                      executor),
          .feed_forward_norm = file.ReadVector(name("ffn_norm"), s.width),
          .up = PackGated(read("ffn_gate", s.hidden, s.width),
                          read("ffn_up", s.hidden, s.width), executor),
          .down = Pack(read("ffn_down", s.width, s.hidden), {.residual = true},
                       executor)};
}

Sizes ReadSizes(const ModelFile& file) {
  Sizes s = {};
  s.vocabulary = file.Rows("token_embd.weight");
  s.width = file.Size("llama.embedding_length");
  s.hidden = file.Size("llama.feed_forward_length");
  s.heads = file.Size("llama.attention.head_count");
  s.kv_heads = file.Size("llama.attention.head_count_kv", s.heads);
  s.head_size = file.Size("llama.attention.key_length", s.width / s.heads);
  s.rotary_size = file.Size("llama.rope.dimension_count", s.head_size);
  s.context = file.Size("llama.context_length");
  return s;
}

std::vector<double> ReadFrequencies(ModelFile& file, int64_t pairs) {
  const std::string scaling = file.Text("llama.rope.scaling.type", "linear");
  if (scaling != "linear" && scaling != "none") {
    file.Refuse("RoPE scaling of type " + scaling + " is not supported");
  }
  const double base = file.Real("llama.rope.freq_base", 10000);
  double factor = file.Real("llama.rope.scaling.factor",
                            file.Real("llama.rope.scale_linear", 1));
  if (scaling == "none" || factor == 0) factor = 1;
  // Llama 3 slows each pair down by a factor of its own.
  const std::vector<float> divisors =
      file.Has("rope_freqs.weight")
          ? file.ReadVector("rope_freqs.weight", pairs)
          : std::vector<float>(pairs, 1);
  std::vector<double> frequencies(pairs);
  for (int64_t i = 0; i < pairs; ++i) {
    frequencies[i] =
        std::pow(base, -static_cast<double>(i) / pairs) / factor / divisors[i];
  }
  return frequencies;
}

}  // namespace

Weights ReadWeights(const std::string& path, const jit::Executor& executor) {
  ModelFile file(path);
  const std::string architecture = file.Text("general.architecture");
  if (architecture != "llama") {
    file.Refuse("its architecture is " + architecture + ", and not llama");
  }
  const Sizes sizes = ReadSizes(file);
  const auto table = [&](const char* name) {
    return Pack(file.ReadMatrix(name, sizes.vocabulary, sizes.width), {},
                executor);
  };
  const Dense embedding = table("token_embd.weight");
  Weights weights = {
      .sizes = sizes,
      .epsilon = static_cast<float>(
          file.Real("llama.attention.layer_norm_rms_epsilon")),
      .frequencies = ReadFrequencies(file, sizes.rotary_size / 2),
      .embedding = embedding.weights,
      .layers = {},
      .output_norm = file.ReadVector("output_norm.weight", sizes.width),
      .output = file.Has("output.weight") ? table("output.weight") : embedding};
  for (int i = 0; i < file.Size("llama.block_count"); ++i) {
    weights.layers.push_back(ReadLayer(file, i, sizes, executor));
  }
  file.CheckAllRead();
  return weights;
}

}  // namespace llm
