// A GGUF file, read with ggml. Every fault in it throws an error that names it.
#ifndef JITKERN_EXAMPLES_LLM_MODEL_FILE_H_
#define JITKERN_EXAMPLES_LLM_MODEL_FILE_H_

#include <ggml-cpp.h>
#include <jitkern/tensor.h>
#include <jitkern/weight_format.h>

#include <cstdint>
#include <fstream>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace llm {

// How a tensor is stored: as blocks of a format, or else as plain elements.
struct Encoding {
  bool operator==(const Encoding&) const = default;

  jitkern::WeightFormat format = jitkern::WeightFormat::kPlain;
  jitkern::DType dtype = jitkern::DType::kF32;
};

struct Matrix {
  Encoding encoding;
  int64_t rows;
  int64_t columns;
  std::vector<char> bytes;
};

class ModelFile {
 public:
  explicit ModelFile(const std::string& path);

  // A key without a fallback must be there.
  std::string Text(const std::string& key,
                   const std::optional<std::string>& fallback = {}) const;
  double Real(const std::string& key,
              std::optional<double> fallback = {}) const;
  int64_t Size(const std::string& key,
               std::optional<double> fallback = {}) const;

  // The share of the weights that each format holds, by ggml's name for it.
  std::map<std::string, double> Formats() const;

  bool Has(const std::string& tensor) const;
  int64_t Rows(const std::string& tensor) const;
  Matrix ReadMatrix(const std::string& tensor, int64_t rows, int64_t columns);
  std::vector<float> ReadVector(const std::string& tensor, int64_t size);
  // A tensor that nothing read belongs to a feature that would be left out.
  void CheckAllRead() const;

  [[noreturn]] void Refuse(const std::string& reason) const;

 private:
  const ggml_tensor& Find(const std::string& tensor) const;

  std::string path_;
  std::ifstream stream_;
  gguf_context_ptr header_;
  ggml_context_ptr tensors_;
  std::set<std::string> unread_;
};

}  // namespace llm

#endif  // JITKERN_EXAMPLES_LLM_MODEL_FILE_H_
