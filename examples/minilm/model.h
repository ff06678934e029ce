// all-MiniLM-L6-v2, a BERT encoder of six layers.
#ifndef JITKERN_EXAMPLES_MINILM_MODEL_H_
#define JITKERN_EXAMPLES_MINILM_MODEL_H_

#include <jitkern/gemm.h>
#include <jitkern/graph.h>

#include <cstdint>
#include <filesystem>
#include <vector>

namespace minilm {

class Model {
 public:
  // `folder` has a file of raw floats for each tensor, as engines.py writes it.
  Model(const std::filesystem::path& folder, jitkern::Executor executor);

  // The mean of the tokens' last hidden states.
  std::vector<float> Embed(const std::vector<int64_t>& tokens);

 private:
  void Attend(int rows);

  jitkern::Executor executor_;
  jitkern::Buffer words_, positions_;
  // Each stage turns two inputs into the hidden state and, in all but the last,
  // into the queries, keys and values that attention needs next.
  std::vector<jitkern::Program> stages_;
  jitkern::Gemm score_, blend_;
  jitkern::Buffer state_, next_state_, qkv_, scores_, context_;
  std::vector<char> workspace_;
};

}  // namespace minilm

#endif  // JITKERN_EXAMPLES_MINILM_MODEL_H_
