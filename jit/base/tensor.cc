#include "jitkern/tensor.h"

#include <iterator>

#include "jit/base/error.h"

namespace jitkern {
namespace {

struct DTypeFacts {
  const char* name;
  const char* cpp_type;
  int bytes;
};

const DTypeFacts& FactsOf(DType dtype) {
  static constexpr DTypeFacts kFacts[] = {
      {"f32", "float", 4},     {"f64", "double", 8}, {"f16", "uint16_t", 2},
      {"bf16", "uint16_t", 2}, {"i8", "int8_t", 1},  {"i32", "int32_t", 4},
      {"i64", "int64_t", 8},   {"bool", "bool", 1}};
  const auto index = static_cast<size_t>(dtype);
  if (index >= std::size(kFacts)) {
    Fail("no dtype has the id ", static_cast<int>(dtype));
  }
  return kFacts[index];
}

}  // namespace

const char* to_string(DType dtype) { return FactsOf(dtype).name; }

int ElementBytes(DType dtype) { return FactsOf(dtype).bytes; }

std::string to_string(const Shape& shape) {
  std::string text;
  for (const int64_t dim : shape) {
    AddToList(text, dim == kDynamic ? "?" : Concat(dim));
  }
  return Concat("[", text, "]");
}

void internal::FailRank(size_t rank) {
  Fail("Shape: rank ", rank, " is above the limit of ", Shape::kMaxRank);
}

void internal::FailElementType(DType dtype) {
  Fail("data<T>(): the elements are ", to_string(dtype), ", so T must be ",
       FactsOf(dtype).cpp_type);
}

}  // namespace jitkern
