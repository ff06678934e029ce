#include "compare.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "llama_cpp.h"
#include "model_file.h"
#include "threads.h"

namespace llm {
namespace {

using Json = nlohmann::ordered_json;
using Tokens = std::span<const Token>;

constexpr int64_t kContext = 2048;
constexpr int64_t kPrompt = 512;
constexpr int64_t kDecoded = 24;

std::vector<Token> ReadTokens(const std::string& model,
                              const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read the --text " + path);
  std::vector<Token> tokens =
      Tokenizer(model).Encode({std::istreambuf_iterator<char>(file), {}});
  if (tokens.size() < kContext) {
    throw std::runtime_error(path + " has fewer than " +
                             std::to_string(kContext) + " tokens");
  }
  return tokens;
}

std::string NameOf(const std::string& model) {
  return std::filesystem::path(model).stem();
}

// Prints the two engines' figures, and returns them.
Json Pair(const std::string& label, double ours, double theirs) {
  std::printf("  %-24s %9.4g %9.4g %6.2f\n", label.c_str(), ours, theirs,
              ours / theirs);
  std::fflush(stdout);
  return {{"jitkern", ours}, {"llama.cpp", theirs}, {"ratio", ours / theirs}};
}

// Tokens a second for `count` of them from `position`, `step` at a time.
template <class Engine>
double Rate(Engine& engine, Tokens tokens, int64_t position, int64_t count,
            int64_t step) {
  const auto start = std::chrono::steady_clock::now();
  for (int64_t at = position; at < position + count; at += step) {
    engine.Run(tokens.subspan(at, step), at);
  }
  const std::chrono::duration<double> took =
      std::chrono::steady_clock::now() - start;
  return static_cast<double>(count) / took.count();
}

Json CompareSpeed(const std::string& model, Tokens tokens, int threads,
                  int rounds) {
  const Weights weights = ReadWeights(model, OpenMpExecutor(threads));
  Decoder ours(weights, kContext, OpenMpExecutor(threads));
  PeerDecoder peers[] = {{model, kContext, threads, false},
                         {model, kContext, threads, true}};
  Json row = {{"file", NameOf(model)}, {"threads", threads}};
  const auto race = [&](const char* label, int64_t position, int64_t count,
                        int64_t step, int turns) {
    double our_best = 0;
    double their_best = 0;
    while (turns-- > 0) {
      our_best = std::max(our_best, Rate(ours, tokens, position, count, step));
      for (PeerDecoder& peer : peers) {
        their_best =
            std::max(their_best, Rate(peer, tokens, position, count, step));
      }
    }
    row[label] = Pair(label, our_best, their_best);
  };
  std::printf("%s, tokens a second on %d thread(s)\n", NameOf(model).c_str(),
              threads);
  race("prompt of 512", 0, kPrompt, kPrompt, rounds);
  race("decoding at 128", 128, kDecoded, 1, 2 * rounds);
  const Tokens filler = tokens.first(2000).subspan(128);
  ours.Run(filler, 128);
  for (PeerDecoder& peer : peers) peer.Run(filler, 128);
  race("decoding at 2,000", 2000, kDecoded, 1, 2 * rounds);
  return row;
}

// The truth is llama.cpp's own result in float, which if anything favours it.
Json CompareQuality(const Comparison& comparison, Tokens tokens) {
  const int threads = std::ranges::max(comparison.threads);
  PeerDecoder exact(comparison.float_model, kContext, threads, false);
  std::vector<std::vector<float>> truths;
  for (int64_t at = 0; at < kContext; at += kPrompt) {
    const auto logits = exact.Run(tokens.subspan(at, kPrompt), at, kPrompt);
    truths.emplace_back(logits.begin(), logits.end());
  }
  const auto mean_divergence = [&](auto&& engine) {
    double sum = 0;
    for (int64_t at = 0; const std::span<const float> truth : truths) {
      const auto logits = engine.Run(tokens.subspan(at, kPrompt), at, kPrompt);
      if (logits.size() != truth.size()) {
        throw std::runtime_error("the float model has another vocabulary");
      }
      const size_t size = truth.size() / kPrompt;
      for (size_t row = 0; row < truth.size(); row += size) {
        sum += Divergence(truth.subspan(row, size), logits.subspan(row, size));
      }
      at += kPrompt;
    }
    return sum / kContext;
  };
  std::puts("KL divergence from float");
  Json files;
  for (const std::string& model : comparison.models) {
    const Weights weights = ReadWeights(model, OpenMpExecutor(threads));
    const double ours = mean_divergence(
        Decoder(weights, kContext, OpenMpExecutor(threads), kPrompt));
    const double theirs =
        mean_divergence(PeerDecoder(model, kContext, threads, false));
    files.push_back({{"file", NameOf(model)},
                     {"formats", ModelFile(model).Formats()},
                     {"divergence", Pair(NameOf(model), ours, theirs)}});
  }
  return files;
}

}  // namespace

double Divergence(std::span<const float> truth, std::span<const float> other) {
  const float truth_peak = std::ranges::max(truth);
  const float other_peak = std::ranges::max(other);
  double truth_total = 0;
  double other_total = 0;
  double gap = 0;
  for (size_t i = 0; i < truth.size(); ++i) {
    const float p = truth[i] - truth_peak;
    const float q = other[i] - other_peak;
    const double weight = std::exp(p);
    truth_total += weight;
    other_total += std::exp(q);
    gap += weight * (p - q);
  }
  return gap / truth_total + std::log(other_total / truth_total);
}

void Compare(const Comparison& comparison) {
  const std::vector<Token> tokens =
      ReadTokens(comparison.models.front(), comparison.text);
  std::printf("%36s %9s %6s\n", "jitkern", "llama.cpp", "ratio");
  Json results = {{"versions", {{"llama.cpp on ggml", ggml_version()}}}};
  for (const std::string& model : comparison.models) {
    for (const int threads : comparison.threads) {
      results["rows"].push_back(
          CompareSpeed(model, tokens, threads, comparison.rounds));
    }
  }
  if (!comparison.float_model.empty()) {
    results["files"] = CompareQuality(comparison, tokens);
  }
  if (comparison.json_path.empty()) return;
  if (!(std::ofstream(comparison.json_path) << results << std::endl)) {
    throw std::runtime_error("cannot write " + comparison.json_path);
  }
}

}  // namespace llm
