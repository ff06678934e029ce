// all-MiniLM-L6-v2, a BERT encoder of six layers, as one program.
#ifndef JITKERN_EXAMPLES_MINILM_MODEL_H_
#define JITKERN_EXAMPLES_MINILM_MODEL_H_

#include <jitkern/graph.h>

#include <filesystem>

namespace minilm {

// `folder` has a file of raw floats for each tensor, as engines.py writes it.
//
// The program takes token ids, i64 [batch, tokens], and a mask of that shape in
// f32 that is 0 for padding. It gives the mean of each sentence's last hidden
// states, [batch, 384].
jitkern::Program Compile(const std::filesystem::path& folder);

}  // namespace minilm

#endif  // JITKERN_EXAMPLES_MINILM_MODEL_H_
