// The feed-forward block of a Llama-style model, compiled once for any number
// of tokens.
#include <jitkern/graph.h>

#include <iostream>
#include <vector>

namespace {

constexpr int64_t kWidth = 64;
constexpr int64_t kHidden = 176;

jitkern::Buffer Random(const jitkern::Shape& shape, uint64_t seed) {
  return jitkern::BufferBuilder(jitkern::DType::kF32, shape)
      .Random(-0.1, 0.1, seed)
      .Build();
}

jitkern::Program FeedForward() {
  jitkern::Graph g;
  g.Input("x", {jitkern::kDynamic, kWidth});
  g.Constant("gain", Random({kWidth}, 1));
  g.Constant("gate", Random({kWidth, kHidden}, 2));
  g.Constant("up", Random({kWidth, kHidden}, 3));
  g.Constant("down", Random({kHidden, kWidth}, 4));
  g.Define(R"(
      n = rms_norm(x, gain, epsilon = 1e-6)
      h = silu(matmul(n, gate)) * matmul(n, up)  # one gated product
      y = x + matmul(h, down, weights = bf16)
  )");
  g.Output("y");
  return g.Compile();
}

}  // namespace

int main() {
  const jitkern::Program block = FeedForward();
  std::cout << block.kernel_count() << " kernels\n";
  for (const int64_t tokens : {1, 20}) {
    jitkern::Buffer x = Random({tokens, kWidth}, 5);
    std::vector<char> workspace(block.workspace_size({x}));
    const jitkern::Status status =
        block.Run({x}, {x}, {}, workspace.data(), workspace.size());
    if (!status.ok()) {
      std::cerr << status.message() << '\n';
      return 1;
    }
    std::cout << tokens << " tokens give " << to_string(x.shape()) << ", from "
              << x.data<float>()[0] << " on\n";
  }
}
