// Serves minilm.py. Each line of input is a sentence's token ids; each line of
// output is the seconds that its forward pass took, and then its embedding.
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <iterator>
#include <sstream>

#include "model.h"

int main(int argc, char** argv) try {
  if (argc != 3)
    throw std::runtime_error("usage: minilm TENSOR_FOLDER THREADS");
  const int threads = std::atoi(argv[2]);
  const jitkern::Executor executor(threads,
                                   [threads](int count, const auto& task) {
#pragma omp parallel for num_threads(threads)
                                     for (int i = 0; i < count; ++i) task(i);
                                   });
  const jitkern::Program model = minilm::Compile(argv[1]);
  std::vector<float> embedding(model.outputs()[0].shape[1]);
  std::vector<char> workspace;
  std::cout.precision(9);
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    const std::vector<int64_t> tokens(std::istream_iterator<int64_t>(words),
                                      {});
    if (!words.eof()) throw std::runtime_error("not token ids: " + line);
    const std::vector<float> mask(tokens.size(), 1);
    const jitkern::Shape shape = {1, std::ssize(tokens)};
    const std::vector<jitkern::ConstTensor> inputs = {
        {tokens.data(), jitkern::DType::kI64, shape},
        {mask.data(), jitkern::DType::kF32, shape}};
    workspace.resize(model.workspace_size(inputs, executor));
    const auto start = std::chrono::steady_clock::now();
    const jitkern::Status status = model.Run(
        inputs,
        {{embedding.data(), jitkern::DType::kF32, {std::ssize(embedding)}}},
        executor, workspace.data(), workspace.size());
    if (!status.ok()) throw std::runtime_error(status.message());
    const std::chrono::duration<double> took =
        std::chrono::steady_clock::now() - start;
    std::cout << took.count();
    for (const float value : embedding) std::cout << ' ' << value;
    std::cout << std::endl;
  }
} catch (const std::exception& error) {
  std::cerr << "minilm: " << error.what() << "\n";
  return 1;
}
