// Speed and quality beside llama.cpp's, on the same file and threads.
#ifndef JITKERN_EXAMPLES_LLM_COMPARE_H_
#define JITKERN_EXAMPLES_LLM_COMPARE_H_

#include <span>
#include <string>
#include <vector>

namespace llm {

struct Comparison {
  std::vector<std::string> models;
  std::vector<int> threads;
  // Both engines read its tokens. This text never changes, and Debian has it.
  std::string text = "/usr/share/common-licenses/GPL-3";
  std::string float_model;  // optional; without it, quality is not measured
  std::string json_path;    // optional
  int rounds = 3;
};

// Prints each figure as it comes.
void Compare(const Comparison& comparison);

// In nats, between the distributions that two rows of logits stand for.
double Divergence(std::span<const float> truth, std::span<const float> other);

}  // namespace llm

#endif  // JITKERN_EXAMPLES_LLM_COMPARE_H_
