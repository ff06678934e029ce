#include <algorithm>
#include <cmath>
#include <string>

#include "jit/base/error.h"
#include "jit/base/narrow_float.h"
#include "jit/quant/formats.h"
#include "ops/gemm/checks.h"

namespace jitkern::internal {
namespace {

std::string TypeOf(const ConstTensor& tensor) {
  return Concat(to_string(tensor.dtype()), " ", to_string(tensor.shape()));
}

bool IsAbsent(const ConstTensor& tensor) {
  return tensor.size() == 0 ||
         (tensor.data() == nullptr && tensor.shape().rank() == 0);
}

WeightSource SourceOf(const GemmDesc& desc, const void* data, DType type,
                      int64_t n, int64_t k, int64_t ldb) {
  const WeightFormat format = desc.format;
  if (format == WeightFormat::kQ8_0 || format == WeightFormat::kQ4_0 ||
      format == WeightFormat::kPairs8) {
    CheckWholeBlocks("Gemm::Pack", format, k);
  } else if (format != WeightFormat::kPlain) {
    Fail({"Gemm::Pack rounds to Q8_0, Q4_0 and Pairs8, not to ",
          to_string(format), ", whose weights go to ",
          IsGrouped(format) ? "PackGroups" : "PackBlocks"});
  }
  return {data, type, n, k, desc.transpose_b, CheckedB(desc, data, n, k, ldb)};
}

WeightSource SourceOf(const GemmDesc& desc, const ConstTensor& b) {
  const Shape wanted =
      desc.transpose_b ? Shape{desc.n, desc.k} : Shape{desc.k, desc.n};
  const auto fits = [](int64_t given, int64_t described) {
    return given >= 0 && (described == kDynamic || given == described);
  };
  if (!std::ranges::equal(b.shape(), wanted, fits)) {
    Fail({"Gemm::Pack: b has shape ", to_string(b.shape()), ", not ",
          to_string(wanted), desc.transpose_b ? " (n x k)" : " (k x n)"});
  }
  const int n_axis = desc.transpose_b ? 0 : 1;
  return SourceOf(desc, b.data(), b.dtype(), b.shape()[n_axis],
                  b.shape()[1 - n_axis], 0);
}

// From a tensor of one value, or of `n`.
std::vector<float> ForColumns(const char* name, const ConstTensor& given,
                              int64_t n) {
  if (n > 0) CheckNotNull("Gemm::Pack", name, given.data());
  std::vector<float> values(n);
  for (int64_t i = 0; i < n; ++i) {
    values[i] = static_cast<float>(
        ElementAt(given.data(), given.dtype(), given.size() == 1 ? 0 : i));
    if (!std::isfinite(values[i])) {
      Fail({"Gemm::Pack: ", name, "[", i, "] is ", values[i]});
    }
  }
  return values;
}

// Takes `shape`, or that with some of its axes joined.
void CheckGroupInput(const char* name, const ConstTensor& given,
                     bool right_type, const char* type, const Shape& shape) {
  int64_t size = 1;
  for (const int64_t extent : shape) size *= extent;
  if (!right_type || given.size() != size ||
      (given.shape().size() > 1 && given.shape()[0] != shape[0])) {
    Fail({"Gemm::PackGroups: ", name, " is ", TypeOf(given), ", not ", type,
          " ", to_string(shape)});
  }
  if (size > 0) CheckNotNull("Gemm::PackGroups", name, given.data());
}

}  // namespace

void CheckFixedSizes(const char* owner, const GemmDesc& desc) {
  if (desc.n == kDynamic || desc.k == kDynamic) {
    Fail({owner, ": n or k is kDynamic in the description"});
  }
}

WeightSource CheckedSource(const GemmDesc& desc, const float* b, int64_t ldb) {
  if (desc.n == kDynamic || desc.k == kDynamic) {
    Fail({"Gemm::Pack: n or k is kDynamic, so b must be a Tensor"});
  }
  return SourceOf(desc, b, DType::kF32, desc.n, desc.k, ldb);
}

WeightSource CheckedSource(const GemmDesc& desc, const ConstTensor& b,
                           const ConstTensor* scales) {
  WeightSource source = SourceOf(desc, b);
  if (scales != nullptr ? b.dtype() != DType::kI8 : !IsFloating(b.dtype())) {
    Fail({"Gemm::Pack: b is ", to_string(b.dtype()),
          scales != nullptr ? " with scales" : " without scales",
          ", not floating point alone or i8 with scales"});
  }
  if (scales == nullptr) return source;
  if (!IsFloating(scales->dtype()) || scales->size() != source.n) {
    Fail({"Gemm::Pack: scales is ", TypeOf(*scales), ", not n = ", source.n,
          " floating-point numbers"});
  }
  source.scales = ForColumns("scales", *scales, source.n);
  return source;
}

WeightSource CheckedIntegers(const GemmDesc& desc, const ConstTensor& b,
                             const ConstTensor& zero_points,
                             const ConstTensor& scales) {
  WeightSource source = SourceOf(desc, b);
  if (b.dtype() != DType::kU8 && b.dtype() != DType::kI8) {
    Fail({"IntegerGemm::Pack: b is ", to_string(b.dtype()), ", not u8 or i8"});
  }
  const auto per_column = [&](const char* name, const ConstTensor& given,
                              bool right_type, const char* type, float usual) {
    if (IsAbsent(given)) return std::vector<float>(source.n, usual);
    if (!right_type || (given.size() != 1 && given.size() != source.n)) {
      Fail({"IntegerGemm::Pack: ", name, " is ", TypeOf(given),
            ", not one or n = ", source.n, " of ", type});
    }
    return ForColumns(name, given, source.n);
  };
  source.zero_points =
      per_column("zero_points", zero_points, zero_points.dtype() == b.dtype(),
                 to_string(b.dtype()), 0);
  source.scales = per_column("scales", scales, IsFloating(scales.dtype()),
                             "floating point", 1);
  return source;
}

void CheckBlocks(const char* owner, const GemmDesc& desc, const void* data,
                 size_t bytes) {
  if (FindBlockFormat(desc.format) == nullptr) {
    Fail({owner, ": format = ", to_string(desc.format),
          " is not a format of GGUF"});
  }
  CheckFixedSizes(owner, desc);
  const BlockSize block = BlockSizeOf(desc.format);
  const size_t count = desc.k / block.weights * desc.n;
  if (bytes != count * block.bytes) {
    Fail({owner, ": bytes = ", bytes, ", but n = ", desc.n,
          " rows of k = ", desc.k, " are ", count, " blocks of ",
          to_string(desc.format), ", which take ", count * block.bytes});
  }
  if (bytes > 0) CheckNotNull(owner, "data", data);
}

void CheckGroups(const GemmDesc& desc, const ConstTensor& codes,
                 const ConstTensor& scales, const ConstTensor& zero_points) {
  if (!IsGrouped(desc.format)) {
    Fail({"Gemm::PackGroups: format = ", to_string(desc.format),
          " is not Groups4 or Groups8"});
  }
  CheckFixedSizes("Gemm::PackGroups", desc);
  const int64_t bits = QuantLayoutOf(LayoutOf(desc))->bits;
  const int64_t groups = CeilDiv(desc.k, desc.group_size);
  CheckBytes("Gemm::PackGroups", "n x k", {desc.n, groups, desc.group_size}, 1);
  CheckGroupInput("codes", codes, codes.dtype() == DType::kU8, "u8",
                  {desc.n, groups, desc.group_size * bits / 8});
  CheckGroupInput("scales", scales, IsFloating(scales.dtype()),
                  "floating point", {desc.n, groups});
  if (desc.zero_points) {
    CheckGroupInput("zero_points", zero_points,
                    zero_points.dtype() == DType::kU8, "u8",
                    {desc.n, CeilDiv(groups * bits, 8)});
  } else if (!IsAbsent(zero_points)) {
    Fail(
        {"Gemm::PackGroups: zero_points is given, but the description has "
         "none"});
  }
}

}  // namespace jitkern::internal
