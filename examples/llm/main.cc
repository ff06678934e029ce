// Answers a prompt with a Llama in a GGUF file, taking the likeliest tokens.
#include <omp.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <iostream>

#include "compare.h"
#include "llama_cpp.h"
#include "threads.h"

namespace {

using Clock = std::chrono::steady_clock;

struct Question {
  std::vector<std::string> words;
  int64_t tokens = 128;
  bool raw = false;
};

double PerSecond(int64_t count, Clock::time_point start,
                 Clock::time_point end) {
  return count / std::chrono::duration<double>(end - start).count();
}

void Answer(const Question& question, const std::string& model, int threads) {
  const jitkern::Executor executor = llm::OpenMpExecutor(threads);
  const llm::Weights weights = llm::ReadWeights(model, executor);
  const llm::Tokenizer tokenizer(model);
  const std::string text = CLI::detail::join(question.words, " ");
  const std::vector<llm::Token> prompt =
      tokenizer.Encode(question.raw ? text : tokenizer.AsChat(text));
  int64_t position = std::ssize(prompt);
  if (position == 0 || position >= weights.sizes.context) {
    throw std::runtime_error("the prompt has " + std::to_string(position) +
                             " tokens, but must have from 1 to " +
                             std::to_string(weights.sizes.context - 1));
  }
  const int64_t end =
      position + std::min(question.tokens, weights.sizes.context - position);
  llm::Decoder decoder(weights, end, executor);

  const Clock::time_point start = Clock::now();
  std::span<const float> logits = decoder.Run(prompt, 0);
  const Clock::time_point prompted = Clock::now();
  while (position < end) {
    const auto token = static_cast<llm::Token>(
        std::ranges::max_element(logits) - logits.begin());
    if (tokenizer.Ends(token)) break;
    std::cout << tokenizer.Decode(token) << std::flush;
    logits = decoder.Run({&token, 1}, position++);
  }
  const int64_t decoded = position - std::ssize(prompt);
  const double decoding_rate = PerSecond(decoded, prompted, Clock::now());
  std::cout << std::endl;
  std::fprintf(
      stderr,
      "\nprompt: %zu tokens, %.0f a second; answer: %ld tokens, %.0f a "
      "second; threads: %d\n",
      prompt.size(), PerSecond(std::ssize(prompt), start, prompted), decoded,
      decoding_rate, threads);
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Runs a quantized language model on jitkern.", "./dev llm");
  Question question;
  llm::Comparison comparison;
  app.add_option("prompt", question.words, "What to ask");
  app.add_option("--model", comparison.models,
                 "A GGUF file of the Llama architecture, in place of "
                 "SmolLM2-135M-Instruct")
      ->allow_extra_args(false);
  app.add_option("--threads", comparison.threads,
                 "By default all cores; with --compare, 1 and 2")
      ->allow_extra_args(false)
      ->check(CLI::Range(1, 1024));
  app.add_option("--tokens", question.tokens, "The longest answer")
      ->capture_default_str()
      ->check(CLI::PositiveNumber);
  app.add_flag("--raw", question.raw,
               "Continue the prompt, with no chat format");
  CLI::Option* compare =
      app.add_flag("--compare")
          ->description("Measure speed and quality beside llama.cpp's");
  app.add_option("--float-model", comparison.float_model,
                 "The model before it was quantized, to measure quality")
      ->needs(compare);
  app.add_option("--text", comparison.text, "What the comparison reads")
      ->capture_default_str();
  app.add_option("--json", comparison.json_path, "Write its results here too")
      ->needs(compare);
  app.add_option("--rounds", comparison.rounds, "Of each comparison")
      ->capture_default_str()
      ->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);

  llm::QuietenLlamaCpp();
  if (comparison.models.empty()) throw std::runtime_error("give a --model");
  if (*compare) {
    if (comparison.threads.empty()) comparison.threads = {1, 2};
    llm::Compare(comparison);
    return 0;
  }
  if (question.words.empty()) throw std::runtime_error("give a prompt");
  Answer(question, comparison.models.back(),
         comparison.threads.empty() ? omp_get_max_threads()
                                    : comparison.threads.back());
} catch (const std::exception& error) {
  std::cerr << "llm: " << error.what() << "\n";
  return 1;
}
