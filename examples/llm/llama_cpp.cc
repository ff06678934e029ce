#include "llama_cpp.h"

#include <algorithm>
#include <cstdio>
#include <stdexcept>

namespace llm {
namespace {

llama_model_ptr Load(const std::string& path, bool vocabulary_only) {
  llama_model_params parameters = llama_model_default_params();
  parameters.vocab_only = vocabulary_only;
  parameters.n_gpu_layers = 0;
  llama_model_ptr model(llama_model_load_from_file(path.c_str(), parameters));
  if (!model) throw std::runtime_error(path + ": llama.cpp cannot load it");
  return model;
}

}  // namespace

void QuietenLlamaCpp() {
  llama_log_set(
      [](ggml_log_level level, const char* text, void*) {
        if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
      },
      nullptr);
}

Tokenizer::Tokenizer(const std::string& path)
    : model_(Load(path, /*vocabulary_only=*/true)),
      vocabulary_(llama_model_get_vocab(model_.get())) {}

std::string Tokenizer::AsChat(const std::string& text) const {
  const char* format = llama_model_chat_template(model_.get(), nullptr);
  if (format == nullptr) return text;
  const llama_chat_message turns[] = {
      {"system", "You are a helpful AI assistant."}, {"user", text.c_str()}};
  const int size =
      llama_chat_apply_template(format, turns, 2, true, nullptr, 0);
  if (size < 0) return text;
  std::string chat(size, ' ');
  llama_chat_apply_template(format, turns, 2, true, chat.data(), size);
  return chat;
}

std::vector<Token> Tokenizer::Encode(const std::string& text) const {
  const auto encode = [&](std::span<Token> to) {
    return llama_tokenize(vocabulary_, text.data(),
                          static_cast<int>(text.size()), to.data(),
                          static_cast<int>(to.size()),
                          /*add_special=*/true, /*parse_special=*/true);
  };
  std::vector<Token> tokens(-encode({}));
  encode(tokens);
  return tokens;
}

std::string Tokenizer::Decode(Token token) const {
  const auto decode = [&](std::span<char> to) {
    return llama_token_to_piece(vocabulary_, token, to.data(),
                                static_cast<int>(to.size()), 0, false);
  };
  std::string piece(-decode({}), ' ');
  decode(piece);
  return piece;
}

PeerDecoder::PeerDecoder(const std::string& path, int64_t context, int threads,
                         bool flash_attention)
    : model_(Load(path, /*vocabulary_only=*/false)) {
  llama_context_params parameters = llama_context_default_params();
  parameters.n_ctx = parameters.n_batch = context;
  parameters.n_threads = parameters.n_threads_batch = threads;
  parameters.flash_attn_type = flash_attention ? LLAMA_FLASH_ATTN_TYPE_ENABLED
                                               : LLAMA_FLASH_ATTN_TYPE_DISABLED;
  context_.reset(llama_init_from_model(model_.get(), parameters));
  if (!context_) throw std::runtime_error(path + ": llama.cpp cannot run it");
}

std::span<const float> PeerDecoder::Run(std::span<const Token> tokens,
                                        int64_t position, int64_t outputs) {
  llama_memory_seq_rm(llama_get_memory(context_.get()), 0,
                      static_cast<llama_pos>(position), -1);
  std::vector<int8_t> wanted(tokens.size());
  std::fill_n(wanted.rbegin(), outputs, 1);
  llama_batch batch = llama_batch_get_one(const_cast<Token*>(tokens.data()),
                                          static_cast<int>(tokens.size()));
  batch.logits = wanted.data();
  if (llama_decode(context_.get(), batch) != 0) {
    throw std::runtime_error("llama.cpp failed to decode");
  }
  return {llama_get_logits(context_.get()),
          static_cast<size_t>(outputs) *
              llama_vocab_n_tokens(llama_model_get_vocab(model_.get()))};
}

}  // namespace llm
