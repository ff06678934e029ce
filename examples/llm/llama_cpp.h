// What llama.cpp does here: it tokenizes, and it is the peer in comparisons.
#ifndef JITKERN_EXAMPLES_LLM_LLAMA_CPP_H_
#define JITKERN_EXAMPLES_LLM_LLAMA_CPP_H_

#include <llama-cpp.h>

#include <span>
#include <string>
#include <vector>

#include "decoder.h"

namespace llm {

// Leaves only errors in its log.
void QuietenLlamaCpp();

class Tokenizer {
 public:
  explicit Tokenizer(const std::string& path);

  // `text` as the user's turn in a chat, or as it is if the model knows none.
  std::string AsChat(const std::string& text) const;
  std::vector<Token> Encode(const std::string& text) const;
  std::string Decode(Token token) const;
  bool Ends(Token token) const {
    return llama_vocab_is_eog(vocabulary_, token);
  }

 private:
  llama_model_ptr model_;
  const llama_vocab* vocabulary_;
};

// Runs as a Decoder does.
class PeerDecoder {
 public:
  PeerDecoder(const std::string& path, int64_t context, int threads,
              bool flash_attention);

  std::span<const float> Run(std::span<const Token> tokens, int64_t position,
                             int64_t outputs = 1);

 private:
  llama_model_ptr model_;
  llama_context_ptr context_;
};

}  // namespace llm

#endif  // JITKERN_EXAMPLES_LLM_LLAMA_CPP_H_
