// all-MiniLM-L6-v2, a BERT encoder of six layers.
#ifndef JITKERN_EXAMPLES_MINILM_MODEL_H_
#define JITKERN_EXAMPLES_MINILM_MODEL_H_

#include <jitkern/executor.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "checkpoint.h"

namespace minilm {

class Model {
 public:
  Model(const Checkpoint& checkpoint, const jitkern::Executor& executor);
  ~Model();

  // The mean of the tokens' last hidden states.
  Floats Embed(const std::vector<int64_t>& tokens);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace minilm

#endif  // JITKERN_EXAMPLES_MINILM_MODEL_H_
