// A libFuzzer target: any text is refused with an Error, or compiles and runs.
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "jitkern/graph.h"

namespace jitkern {
namespace {

Buffer Random(const Shape& shape) {
  return BufferBuilder(DType::kF32, shape).Random(-2, 2).Build();
}

void Try(std::string_view text) {
  Graph graph;
  graph.Input("x", {kDynamic, 12});
  graph.Input("c", {3, 1});
  graph.Constant("w", Random({12, 12}));
  graph.Constant("b", Random({12}));
  graph.Output("y");
  std::vector<Buffer> buffers;
  buffers.push_back(Random({3, 12}));
  buffers.push_back(Random({3, 1}));
  const std::vector<ConstTensor> inputs = {buffers[0], buffers[1]};
  try {
    graph.Define(text);
    const Program program = graph.Compile();
    if (program.Explain().empty()) std::abort();
    const TensorType type = program.output_types(inputs)[0];
    // Expansion makes a value of any size, which only takes time and memory.
    if (type.shape.elements() > 1 << 20 ||
        program.workspace_size(inputs) > 1 << 24)
      return;
    Buffer y = BufferBuilder(type.dtype, type.shape).Build();
    if (program.Run(inputs, {y}).code() == StatusCode::kInternal) std::abort();
  } catch (const Error& error) {
    if (*error.what() == '\0') std::abort();
  }
}

}  // namespace
}  // namespace jitkern

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  jitkern::Try({reinterpret_cast<const char*>(data), size});
  return 0;
}
