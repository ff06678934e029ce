#include "model_file.h"

#include <cstring>
#include <filesystem>
#include <stdexcept>

namespace llm {
namespace {

using jitkern::DType;
using std::to_string;

Encoding EncodingOf(ggml_type type) {
  if (type == GGML_TYPE_F32) return {.dtype = DType::kF32};
  if (type == GGML_TYPE_F16) return {.dtype = DType::kF16};
  if (type == GGML_TYPE_BF16) return {.dtype = DType::kBF16};
  return {.format = jitkern::ParseWeightFormat(ggml_type_name(type))};
}

}  // namespace

ModelFile::ModelFile(const std::string& path)
    : path_(path), stream_(path, std::ios::binary) {
  if (!stream_) Refuse(std::strerror(errno));
  char magic[sizeof(GGUF_MAGIC)] = {};
  stream_.read(magic, sizeof(magic) - 1);
  if (std::strcmp(magic, GGUF_MAGIC) != 0) Refuse("it is not a GGUF file");
  ggml_context* tensors = nullptr;
  header_.reset(
      gguf_init_from_file(path.c_str(), {.no_alloc = true, .ctx = &tensors}));
  tensors_.reset(tensors);
  if (!header_) {
    Refuse("its header is truncated or damaged, or names an unknown format");
  }
  const gguf_context* header = header_.get();
  const size_t size = std::filesystem::file_size(path);
  for (int64_t i = 0; i < gguf_get_n_tensors(header); ++i) {
    const std::string name = gguf_get_tensor_name(header, i);
    const size_t end = gguf_get_data_offset(header) +
                       gguf_get_tensor_offset(header, i) +
                       gguf_get_tensor_size(header, i);
    if (end > size) {
      Refuse("it is truncated: " + name + " ends at byte " + to_string(end) +
             ", but the file has " + to_string(size));
    }
    unread_.insert(name);
  }
}

void ModelFile::Refuse(const std::string& reason) const {
  throw std::runtime_error(path_ + ": " + reason);
}

std::string ModelFile::Text(const std::string& key,
                            const std::optional<std::string>& fallback) const {
  const int64_t index = gguf_find_key(header_.get(), key.c_str());
  if (index < 0 && fallback) return *fallback;
  if (index < 0 || gguf_get_kv_type(header_.get(), index) != GGUF_TYPE_STRING) {
    Refuse("it has no text for " + key);
  }
  return gguf_get_val_str(header_.get(), index);
}

double ModelFile::Real(const std::string& key,
                       std::optional<double> fallback) const {
  const gguf_context* header = header_.get();
  const int64_t index = gguf_find_key(header, key.c_str());
  if (index < 0 && fallback) return *fallback;
  switch (index < 0 ? GGUF_TYPE_COUNT : gguf_get_kv_type(header, index)) {
    case GGUF_TYPE_UINT32:
      return gguf_get_val_u32(header, index);
    case GGUF_TYPE_INT32:
      return gguf_get_val_i32(header, index);
    case GGUF_TYPE_FLOAT32:
      return gguf_get_val_f32(header, index);
    default:
      Refuse("it has no number for " + key);
  }
}

int64_t ModelFile::Size(const std::string& key,
                        std::optional<double> fallback) const {
  const double size = Real(key, fallback);
  if (!(size >= 1 && size <= 1 << 24)) Refuse(key + " is not from 1 to 2^24");
  return static_cast<int64_t>(size);
}

std::map<std::string, double> ModelFile::Formats() const {
  std::map<std::string, double> shares;
  double total = 0;
  for (int64_t i = 0; i < gguf_get_n_tensors(header_.get()); ++i) {
    const ggml_tensor& tensor = Find(gguf_get_tensor_name(header_.get(), i));
    const auto weights = static_cast<double>(ggml_nelements(&tensor));
    shares[ggml_type_name(tensor.type)] += weights;
    total += weights;
  }
  for (auto& [format, share] : shares) share /= total;
  return shares;
}

bool ModelFile::Has(const std::string& tensor) const {
  return ggml_get_tensor(tensors_.get(), tensor.c_str()) != nullptr;
}

const ggml_tensor& ModelFile::Find(const std::string& tensor) const {
  if (!Has(tensor)) Refuse("it has no tensor " + tensor);
  return *ggml_get_tensor(tensors_.get(), tensor.c_str());
}

int64_t ModelFile::Rows(const std::string& tensor) const {
  return ggml_nrows(&Find(tensor));
}

Matrix ModelFile::ReadMatrix(const std::string& tensor, int64_t rows,
                             int64_t columns) {
  const ggml_tensor& info = Find(tensor);
  if (ggml_nrows(&info) != rows || info.ne[0] != columns) {
    Refuse(tensor + " is " + to_string(ggml_nrows(&info)) + " x " +
           to_string(info.ne[0]) + ", but must be " + to_string(rows) + " x " +
           to_string(columns));
  }
  Matrix matrix = {{}, rows, columns, std::vector<char>(ggml_nbytes(&info))};
  try {
    matrix.encoding = EncodingOf(info.type);
  } catch (const jitkern::Error& error) {
    Refuse(tensor + ": " + error.what());
  }
  const gguf_context* header = header_.get();
  stream_.seekg(
      gguf_get_data_offset(header) +
      gguf_get_tensor_offset(header, gguf_find_tensor(header, tensor.c_str())));
  if (!stream_.read(matrix.bytes.data(), std::ssize(matrix.bytes))) {
    Refuse("cannot read " + tensor);
  }
  unread_.erase(tensor);
  return matrix;
}

std::vector<float> ModelFile::ReadVector(const std::string& tensor,
                                         int64_t size) {
  const Matrix row = ReadMatrix(tensor, 1, size);
  if (row.encoding != Encoding()) Refuse(tensor + " must be F32");
  std::vector<float> vector(size);
  std::memcpy(vector.data(), row.bytes.data(), row.bytes.size());
  return vector;
}

void ModelFile::CheckAllRead() const {
  if (unread_.empty()) return;
  Refuse("the tensor " + *unread_.begin() + " is not part of a plain Llama");
}

}  // namespace llm
