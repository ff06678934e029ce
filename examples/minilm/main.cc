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
  minilm::Model model(argv[1], executor);
  std::cout.precision(9);
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    const std::vector<int64_t> tokens(std::istream_iterator<int64_t>(words),
                                      {});
    if (!words.eof()) throw std::runtime_error("not token ids: " + line);
    const auto start = std::chrono::steady_clock::now();
    const std::vector<float> embedding = model.Embed(tokens);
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
