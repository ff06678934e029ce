#include "jitkern/tensor.h"

#include "jit/base/error.h"

namespace jitkern {
namespace {

struct DTypeFacts {
  const char* name;
  const char* cpp_type;
  int bytes;
};

DTypeFacts FactsOf(DType dtype) {
  switch (dtype) {
    case DType::kF32:
      return {"f32", "float", 4};
    case DType::kF64:
      return {"f64", "double", 8};
    case DType::kF16:
      return {"f16", "uint16_t", 2};
    case DType::kBF16:
      return {"bf16", "uint16_t", 2};
    case DType::kI8:
      return {"i8", "int8_t", 1};
    case DType::kI32:
      return {"i32", "int32_t", 4};
    case DType::kI64:
      return {"i64", "int64_t", 8};
    case DType::kBool:
      return {"bool", "bool", 1};
    case DType::kU8:
      return {"u8", "uint8_t", 1};
  }
  Fail({"no dtype has the id ", static_cast<int>(dtype)});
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
  Fail({"Shape: rank ", rank, " is above the limit of ", Shape::kMaxRank});
}

void internal::FailElementType(DType dtype) {
  Fail({"data<T>(): the elements are ", to_string(dtype), ", so T must be ",
        FactsOf(dtype).cpp_type});
}

}  // namespace jitkern
