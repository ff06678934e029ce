#ifndef JITKERN_TESTS_GRAPH_SUPPORT_H_
#define JITKERN_TESTS_GRAPH_SUPPORT_H_

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "jitkern/graph.h"

namespace jitkern::test {

// A graph of these inputs, with the outputs that `outputs` lists between
// spaces.
Graph GraphOf(const std::vector<Port>& inputs, std::string_view text,
              const std::string& outputs = "y");

Buffer RandomFloats(const Shape& shape, uint64_t seed = 1);
Buffer Floats(const Shape& shape, const std::vector<float>& values);
std::vector<float> ValuesOf(const ConstTensor& floats);
std::vector<double> NumbersOf(const ConstTensor& tensor);  // of any dtype

// Runs into fresh outputs, and expects success.
std::vector<Buffer> Evaluate(const Program& program, Span<ConstTensor> inputs,
                             const Executor& executor = {});

// Runs each task on a thread of its own, and adds their number to `tasks`.
Executor CountingExecutor(int threads, int& tasks);

// Succeeds if `status` is a failure whose message has each of `words`.
testing::AssertionResult Says(const Status& status,
                              std::initializer_list<std::string_view> words);

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_GRAPH_SUPPORT_H_
