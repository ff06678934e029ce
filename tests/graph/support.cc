#include "tests/graph/support.h"

#include <sstream>
#include <thread>

#include "jit/base/narrow_float.h"
#include "tests/support/errors.h"

namespace jitkern::test {

Graph GraphOf(const std::vector<Port>& inputs, std::string_view text,
              const std::string& outputs) {
  Graph graph;
  for (const Port& port : inputs)
    graph.Input(port.name, port.shape, port.dtype);
  graph.Define(text);
  std::istringstream names(outputs);
  for (std::string name; names >> name;) graph.Output(name);
  return graph;
}

Buffer RandomFloats(const Shape& shape, uint64_t seed) {
  return BufferBuilder(DType::kF32, shape).Random(-2, 2, seed).Build();
}

Buffer Floats(const Shape& shape, const std::vector<float>& values) {
  EXPECT_EQ(shape.elements(), std::ssize(values));
  return BufferBuilder(DType::kF32, shape).Copy(values.data()).Build();
}

std::vector<float> ValuesOf(const ConstTensor& floats) {
  return {floats.data<float>(), floats.data<float>() + floats.size()};
}

std::vector<double> NumbersOf(const ConstTensor& tensor) {
  std::vector<double> numbers(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) {
    numbers[i] = ElementAt(tensor.data(), tensor.dtype(), i);
  }
  return numbers;
}

std::vector<Buffer> Evaluate(const Program& program, Span<ConstTensor> inputs,
                             const Executor& executor) {
  std::vector<Buffer> outputs;
  std::vector<Tensor> views;
  for (const auto& [dtype, shape] : program.output_types(inputs)) {
    outputs.push_back(BufferBuilder(dtype, shape)
                          .Fill(dtype == DType::kBool ? 1 : 77)
                          .Build());
    views.push_back(outputs.back());
  }
  EXPECT_EQ(program.Run(inputs, views, executor).message(), "");
  return outputs;
}

Executor CountingExecutor(int threads, int& tasks) {
  return {threads, [&tasks](int count, const Executor::Task& task) {
            tasks += count;
            std::vector<std::jthread> workers;
            while (count-- > 0) workers.emplace_back(task, count);
          }};
}

testing::AssertionResult Says(const Status& status,
                              std::initializer_list<std::string_view> words) {
  return Refuses(
      [&status] {
        if (!status.ok()) throw Error(status.message());
      },
      words);
}

}  // namespace jitkern::test
