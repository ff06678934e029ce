#include "helper/ops/gemm/checks.h"

#include <algorithm>
#include <cmath>

#include "helper/ops/gemm/engine.h"
#include "jit/base/error.h"
#include "jit/base/kernel_list.h"
#include "jit/base/narrow_float.h"
#include "jit/math/activations.h"

namespace jitkern::internal {
namespace {

// One matrix argument, and what its fields are called.
struct Names {
  const char* pointer;
  const char* ld;
  const char* stride;
};
constexpr Names kA = {"a", "lda", "stride_a"};
constexpr Names kB = {"b", "ldb", "stride_b"};
constexpr Names kC = {"c", "ldc", "stride_c"};
constexpr Names kResidual = {"residual", "ldr", "stride_r"};

void CheckNotNegative(const char* field, int64_t value) {
  if (value < 0) CheckSize("Gemm", field, value);
}

int64_t CheckedExtent(const char* field, int64_t described, int64_t given) {
  CheckNotNegative(field, given);
  if (described == kDynamic) return given;
  if (given != 0 && given != described) {
    Fail("Gemm: ", field, " = ", given, ", but the description fixes it at ",
         described);
  }
  return described;
}

// Returns the leading dimension of `batch` matrices of rows x columns.
int64_t CheckedMatrix(const Names& names, const void* data, int64_t rows,
                      int64_t columns, int64_t ld, int64_t batch,
                      int64_t stride) {
  CheckNotNegative(names.ld, ld);
  CheckNotNegative(names.stride, stride);
  if (ld == 0) ld = columns;
  if (ld < columns) {
    Fail("Gemm: ", names.ld, " = ", ld, " is less than the ", columns,
         " elements of a row of ", names.pointer);
  }
  if (rows == 0 || columns == 0 || batch == 0) return ld;
  if (data == nullptr) Fail("Gemm: ", names.pointer, " is null");
  __extension__ using Wide = __int128;
  if (Wide{rows} * ld + Wide{batch} * stride > INT64_MAX / 4) {
    Fail("Gemm: ", names.pointer, " overflows a 64-bit size in bytes: ", rows,
         " rows with ", names.ld, " = ", ld, ", batch = ", batch, " with ",
         names.stride, " = ", stride);
  }
  return ld;
}

void CheckPacked(const GemmDesc& desc, const GemmArgs& args) {
  const Panels* panels = GemmEngine::PanelsOf(*args.packed);
  if (panels == nullptr) Fail("Gemm: packed holds no weights; call Pack");
  if (panels->n != args.n || panels->k != args.k) {
    Fail("Gemm: packed has n = ", panels->n, " and k = ", panels->k,
         ", but the product has n = ", args.n, " and k = ", args.k);
  }
  if (panels->type != desc.weights) {
    Fail("Gemm: packed holds ", to_string(panels->type),
         ", but the description's weights are ", to_string(desc.weights));
  }
  if (args.batch > 1 && args.stride_b != 0) {
    Fail("Gemm: stride_b = ", args.stride_b,
         ", but a whole batch shares the packed weights");
  }
}

void CheckOptional(const char* field, bool described, const void* data,
                   bool empty) {
  if (described && data == nullptr && !empty) {
    Fail("Gemm: ", field, " is null, but the description has one");
  }
  if (!described && data != nullptr) {
    Fail("Gemm: ", field, " is given, but the description has none");
  }
}

// Outputs may follow each other or interleave, as heads do, but not overlap.
void CheckOutputsApart(const GemmArgs& args) {
  const int64_t extent = (args.m - 1) * args.ldc + args.n;
  for (int64_t i = 1; i < args.batch && i * args.stride_c < extent; ++i) {
    const int64_t column = i * args.stride_c % args.ldc;
    const bool has_next_row = i * args.stride_c / args.ldc + 1 < args.m;
    if (column < args.n || (has_next_row && column + args.n > args.ldc)) {
      Fail("Gemm: stride_c = ", args.stride_c, " makes the outputs overlap");
    }
  }
}

void CheckAliases(const GemmArgs& args) {
  if (args.k > 0 && args.c == args.a) Fail("Gemm: c is also a");
  if (args.k > 0 && args.c == args.b && args.packed == nullptr) {
    Fail("Gemm: c is also b");
  }
  if (args.c == args.bias) Fail("Gemm: c is also bias");
  if (args.c == args.residual &&
      ((args.m > 1 && args.ldr != args.ldc) ||
       (args.batch > 1 && args.stride_r != args.stride_c))) {
    Fail(
        "Gemm: residual is c, so ldr and stride_r must equal ldc and stride_c");
  }
}

WeightSource SourceOf(const GemmDesc& desc, const void* data, DType type,
                      int64_t n, int64_t k, int64_t ldb) {
  ldb = CheckedMatrix(kB, data, desc.transpose_b ? n : k,
                      desc.transpose_b ? k : n, ldb, 1, 0);
  return {
      data, type, n, k, desc.transpose_b ? 1 : ldb, desc.transpose_b ? ldb : 1};
}

std::vector<float> CheckedScales(const ConstTensor& scales, int64_t n) {
  if (!IsFloating(scales.dtype()) || scales.size() != n) {
    Fail("Gemm::Pack: scales is ", to_string(scales.dtype()), " ",
         to_string(scales.shape()), ", not n = ", n, " floating-point numbers");
  }
  if (n > 0 && scales.data() == nullptr) Fail("Gemm::Pack: scales is null");
  std::vector<float> values(n);
  for (int64_t i = 0; i < n; ++i) {
    values[i] = static_cast<float>(ElementAt(scales.data(), scales.dtype(), i));
    if (!std::isfinite(values[i])) {
      Fail("Gemm::Pack: scales[", i, "] is ", values[i]);
    }
  }
  return values;
}

}  // namespace

GemmDesc CheckedDesc(GemmDesc desc) {
  if (desc.n != kDynamic) CheckNotNegative("n", desc.n);
  if (desc.k != kDynamic) CheckNotNegative("k", desc.k);
  if (desc.n != kDynamic && desc.k != kDynamic) {
    CheckBytes("Gemm", "k x n", {desc.k, desc.n}, sizeof(float));
  }
  if (desc.weights == DType::kF64 ||
      (!IsFloating(desc.weights) && desc.weights != DType::kI8)) {
    Fail("Gemm: weights = ", to_string(desc.weights),
         " is not one of f32, f16, bf16 and i8");
  }
  if (desc.activation == kNone) desc.activation = kVIdentity;
  if (!math::IsActivation(desc.activation)) {
    const char* name = BuiltInName(desc.activation);
    Fail("Gemm: activation = ",
         name != nullptr ? name : Concat(int{desc.activation}),
         " is not a built-in kernel of the form y = f(x)");
  }
  return desc;
}

void CheckAndComplete(const GemmDesc& desc, GemmArgs& args) {
  CheckNotNegative("m", args.m);
  CheckNotNegative("batch", args.batch);
  const int64_t m = args.m;
  const int64_t n = args.n = CheckedExtent("n", desc.n, args.n);
  const int64_t k = args.k = CheckedExtent("k", desc.k, args.k);
  const bool empty = m == 0 || n == 0 || args.batch == 0;
  const int64_t batch = empty ? 0 : args.batch;

  args.lda =
      CheckedMatrix(kA, args.a, desc.transpose_a ? k : m,
                    desc.transpose_a ? m : k, args.lda, batch, args.stride_a);
  if (args.packed != nullptr) {
    CheckPacked(desc, args);
  } else {
    if (args.b == nullptr && !empty && k > 0) {
      Fail("Gemm: b and packed are both null");
    }
    args.ldb =
        CheckedMatrix(kB, args.b, desc.transpose_b ? n : k,
                      desc.transpose_b ? k : n, args.ldb, batch, args.stride_b);
  }
  args.ldc = CheckedMatrix(kC, args.c, m, n, args.ldc, batch, args.stride_c);
  CheckOptional("bias", desc.bias, args.bias, empty);
  CheckOptional("residual", desc.residual, args.residual, empty);
  if (desc.residual) {
    args.ldr = CheckedMatrix(kResidual, args.residual, m, n, args.ldr, batch,
                             args.stride_r);
  }
  if (!empty) {
    CheckOutputsApart(args);
    CheckAliases(args);
  }
}

WeightSource CheckedSource(const GemmDesc& desc, const float* b, int64_t ldb) {
  if (desc.n == kDynamic || desc.k == kDynamic) {
    Fail("Gemm::Pack: n or k is kDynamic, so b must be a Tensor");
  }
  return SourceOf(desc, b, DType::kF32, desc.n, desc.k, ldb);
}

WeightSource CheckedSource(const GemmDesc& desc, const ConstTensor& b,
                           const ConstTensor* scales) {
  const Shape wanted =
      desc.transpose_b ? Shape{desc.n, desc.k} : Shape{desc.k, desc.n};
  const auto fits = [](int64_t given, int64_t described) {
    return given >= 0 && (described == kDynamic || given == described);
  };
  if (!std::ranges::equal(b.shape(), wanted, fits)) {
    Fail("Gemm::Pack: b has shape ", to_string(b.shape()), ", not ",
         to_string(wanted), desc.transpose_b ? " (n x k)" : " (k x n)");
  }
  if (scales != nullptr ? b.dtype() != DType::kI8 : !IsFloating(b.dtype())) {
    Fail("Gemm::Pack: b is ", to_string(b.dtype()),
         scales != nullptr ? " with scales" : " without scales",
         ", not floating point alone or i8 with scales");
  }
  const int n_axis = desc.transpose_b ? 0 : 1;
  WeightSource source = SourceOf(desc, b.data(), b.dtype(), b.shape()[n_axis],
                                 b.shape()[1 - n_axis], 0);
  if (scales != nullptr) source.scales = CheckedScales(*scales, source.n);
  return source;
}

}  // namespace jitkern::internal
