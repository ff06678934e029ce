#include "ops/gemm/checks.h"

#include "jit/base/error.h"
#include "jit/base/kernel_list.h"
#include "jit/base/narrow_float.h"
#include "jit/math/activations.h"
#include "jit/quant/formats.h"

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

int64_t CheckedExtent(const char* field, int64_t described, int64_t given) {
  CheckSize("Gemm", field, given);
  if (described == kDynamic) return given;
  if (given != 0 && given != described) {
    Fail({"Gemm: ", field, " = ", given, ", but the description fixes it at ",
          described});
  }
  return described;
}

// Returns the leading dimension of `batch` matrices of rows x columns.
int64_t CheckedMatrix(const Names& names, const void* data, int64_t rows,
                      int64_t columns, int64_t ld, int64_t batch,
                      int64_t stride) {
  CheckSize("Gemm", names.ld, ld);
  CheckSize("Gemm", names.stride, stride);
  if (ld == 0) ld = columns;
  if (ld < columns) {
    Fail({"Gemm: ", names.ld, " = ", ld, " is less than the ", columns,
          " elements of a row of ", names.pointer});
  }
  if (rows == 0 || columns == 0 || batch == 0) return ld;
  CheckNotNull("Gemm", names.pointer, data);
  __extension__ using Wide = __int128;
  if (Wide{rows} * ld + Wide{batch} * stride > INT64_MAX / 4) {
    Fail({"Gemm: ", names.pointer, " overflows a 64-bit size in bytes: ", rows,
          " rows with ", names.ld, " = ", ld, ", batch = ", batch, " with ",
          names.stride, " = ", stride});
  }
  return ld;
}

void CheckPacked(const char* field, const PackedWeights& packed,
                 const LayoutId& layout, const GemmArgs& args) {
  const Panels* panels = Panels::Of(packed);
  if (panels == nullptr)
    Fail({"Gemm: ", field, " holds no weights; call Pack"});
  if (panels->n != args.n || panels->k != args.k) {
    Fail({"Gemm: ", field, " has n = ", panels->n, " and k = ", panels->k,
          ", but the product has n = ", args.n, " and k = ", args.k});
  }
  if (panels->layout != layout) {
    Fail({"Gemm: ", field, " holds ", to_string(panels->layout),
          ", but the description's weights are ", to_string(layout)});
  }
  if (args.batch > 1 && args.stride_b != 0) {
    Fail({"Gemm: stride_b = ", args.stride_b,
          ", but a whole batch shares the packed weights"});
  }
}

// An empty product needs no operand.
void CheckOperand(const char* field, bool described, const void* data,
                  bool empty) {
  if (!empty || !described) CheckOptional("Gemm", field, described, data);
}

// Outputs may follow each other or interleave, as heads do, but not overlap.
void CheckOutputsApart(const GemmArgs& args) {
  const int64_t extent = (args.m - 1) * args.ldc + args.n;
  for (int64_t i = 1; i < args.batch && i * args.stride_c < extent; ++i) {
    const int64_t column = i * args.stride_c % args.ldc;
    const bool has_next_row = i * args.stride_c / args.ldc + 1 < args.m;
    if (column < args.n || (has_next_row && column + args.n > args.ldc)) {
      Fail({"Gemm: stride_c = ", args.stride_c, " makes the outputs overlap"});
    }
  }
}

void CheckAliases(const GemmArgs& args) {
  if (args.k > 0 && args.c == args.a) Fail({"Gemm: c is also a"});
  if (args.k > 0 && args.c == args.b && args.packed == nullptr) {
    Fail({"Gemm: c is also b"});
  }
  if (args.c == args.bias) Fail({"Gemm: c is also bias"});
  if (args.c == args.gate_bias) Fail({"Gemm: c is also gate_bias"});
  if (args.c == args.residual &&
      ((args.m > 1 && args.ldr != args.ldc) ||
       (args.batch > 1 && args.stride_r != args.stride_c))) {
    Fail(
        {"Gemm: residual is c, so ldr and stride_r must equal ldc and "
         "stride_c"});
  }
}

void CheckFormat(const GemmDesc& desc) {
  const WeightFormat format = desc.format;
  if (!IsKnown(format)) {
    Fail({"Gemm: format = ", static_cast<int>(format),
          " is not a WeightFormat"});
  }
  CheckEnum("Gemm", "compute", desc.compute, Compute::kI8);
  if (IsGrouped(format)) {
    if (QuantLayoutOf(LayoutOf(desc)) != nullptr) return;
    Fail({"Gemm: group_size = ", desc.group_size,
          " is not a power of two from 16 to 256"});
  }
  if (desc.group_size != 0 || desc.zero_points) {
    Fail(
        {"Gemm: group_size and zero_points go with Groups4 and Groups8, not "
         "with format = ",
         to_string(format)});
  }
  if (format != WeightFormat::kPlain) {
    if (desc.k != kDynamic) CheckWholeBlocks("Gemm", format, desc.k);
    return;
  }
  if (desc.weights == DType::kF64 ||
      (!IsFloating(desc.weights) && desc.weights != DType::kI8)) {
    Fail({"Gemm: weights = ", to_string(desc.weights),
          " is not one of f32, f16, bf16 and i8"});
  }
  if (desc.compute == Compute::kI8 && desc.weights != DType::kI8) {
    Fail({"Gemm: compute = kI8 needs a format, or weights of i8, not ",
          to_string(desc.weights)});
  }
}

void CheckWeights(const GemmDesc& desc, const LayoutId& layout, GemmArgs& args,
                  bool empty) {
  CheckOperand("gate", desc.gated, args.gate, empty);
  if (!desc.gated) CheckOperand("gate_bias", false, args.gate_bias, empty);
  if (args.gate != nullptr) CheckPacked("gate", *args.gate, layout, args);
  if (args.packed != nullptr) {
    return CheckPacked("packed", *args.packed, layout, args);
  }
  if (!empty && (layout.is_quantized() || desc.gated)) {
    Fail({"Gemm: packed is null, but ",
          desc.gated ? "a gated product" : to_string(layout),
          " needs packed weights"});
  }
  if (args.b == nullptr && !empty && args.k > 0) {
    Fail({"Gemm: b and packed are both null"});
  }
  args.ldb = CheckedMatrix(kB, args.b, desc.transpose_b ? args.n : args.k,
                           desc.transpose_b ? args.k : args.n, args.ldb,
                           empty ? 0 : args.batch, args.stride_b);
}

// Points `a` at the codes, and `c` at any sums.
void CheckIntegers(const GemmDesc& desc, IntegerGemmArgs& args) {
  if (args.a != nullptr) Fail({"IntegerGemm: a is given, but A goes in codes"});
  if (args.code_type != DType::kU8 && args.code_type != DType::kI8) {
    Fail({"IntegerGemm: code_type = ", to_string(args.code_type),
          " is not u8 or i8"});
  }
  CheckSize("Gemm", "zero_point_stride", args.zero_point_stride);
  CheckSize("Gemm", "scale_stride", args.scale_stride);
  CheckSizes(desc, args);
  if (args.m > 0 && args.n > 0 && args.k > 0 && args.batch > 0) {
    CheckNotNull("IntegerGemm", "codes", args.codes);
  }
  args.a = static_cast<const float*>(args.codes);
  if (args.sums == nullptr) return;
  if (args.c != nullptr) Fail({"IntegerGemm: c and sums are both given"});
  if (desc.alpha != 1 || desc.beta != 0 || desc.bias || desc.residual ||
      desc.gated || desc.activation != kVIdentity) {
    Fail(
        {"IntegerGemm: sums is given, but the description is not a plain "
         "product"});
  }
  args.c = reinterpret_cast<float*>(args.sums);
}

}  // namespace

GemmDesc CheckedDesc(GemmDesc desc) {
  if (desc.n != kDynamic) CheckSize("Gemm", "n", desc.n);
  if (desc.k != kDynamic) CheckSize("Gemm", "k", desc.k);
  if (desc.n != kDynamic && desc.k != kDynamic) {
    CheckBytes("Gemm", "k x n", {desc.k, desc.n}, sizeof(float));
  }
  CheckFormat(desc);
  if (desc.activation == kNone) desc.activation = kVIdentity;
  if (!math::IsActivation(desc.activation)) {
    const char* name = BuiltInName(desc.activation);
    Fail({"Gemm: activation = ",
          name != nullptr ? name : Concat(int{desc.activation}),
          " is not a built-in kernel of the form y = f(x)"});
  }
  return desc;
}

GemmDesc CheckedIntegerDesc(GemmDesc desc) {
  desc.weights = DType::kI8;
  desc.format = WeightFormat::kPlain;
  desc.compute = Compute::kI8;
  desc = CheckedDesc(desc);
  desc.weights = DType::kU8;
  return desc;
}

void CheckSizes(const GemmDesc& desc, GemmArgs& args) {
  CheckSize("Gemm", "m", args.m);
  CheckSize("Gemm", "batch", args.batch);
  args.n = CheckedExtent("n", desc.n, args.n);
  args.k = CheckedExtent("k", desc.k, args.k);
}

void CheckAndComplete(const GemmDesc& desc, const LayoutId& layout,
                      IntegerGemmArgs& args) {
  if (layout.is_for_integer_gemm()) CheckIntegers(desc, args);
  CheckSizes(desc, args);
  const int64_t m = args.m;
  const int64_t n = args.n;
  const int64_t k = args.k;
  const bool empty = m == 0 || n == 0 || args.batch == 0;
  const int64_t batch = empty ? 0 : args.batch;

  args.lda =
      CheckedMatrix(kA, args.a, desc.transpose_a ? k : m,
                    desc.transpose_a ? m : k, args.lda, batch, args.stride_a);
  CheckWeights(desc, layout, args, empty);
  args.ldc = CheckedMatrix(kC, args.c, m, n, args.ldc, batch, args.stride_c);
  CheckOperand("bias", desc.bias, args.bias, empty);
  CheckOperand("residual", desc.residual, args.residual, empty);
  if (desc.residual) {
    args.ldr = CheckedMatrix(kResidual, args.residual, m, n, args.ldr, batch,
                             args.stride_r);
  }
  if (!empty) {
    CheckOutputsApart(args);
    CheckAliases(args);
  }
}

void CheckExperts(const GemmDesc& desc, const LayoutId& layout,
                  const GemmArgs& args, Span<Expert> experts) {
  CheckRange("Gemm::RunExperts", "batch", args.batch, 1, 1);
  if (args.b || args.packed || args.bias || args.gate || args.gate_bias) {
    Fail(
        {"Gemm::RunExperts: args has weights or a bias, but each expert brings "
         "its own"});
  }
  CheckSize("Gemm", "m", args.m);
  int64_t rows = 0;
  for (size_t i = 0; i < experts.size(); ++i) {
    try {
      CheckRange("Gemm", "rows", experts[i].rows, 0, args.m - rows);
      if (experts[i].rows == 0) continue;
      rows += experts[i].rows;
      CheckNotNull("Gemm", "packed", experts[i].packed);
      IntegerGemmArgs own = {WithWeightsOf(experts[i], args)};
      CheckAndComplete(desc, layout, own);
    } catch (const Error& error) {
      Fail({error.what(), " (expert ", i, ")"});
    }
  }
  if (rows != args.m)
    Fail({"Gemm::RunExperts: the experts have ", rows,
          " rows, but m = ", args.m});
}

int64_t CheckedB(const GemmDesc& desc, const void* b, int64_t n, int64_t k,
                 int64_t ldb) {
  return CheckedMatrix(kB, b, desc.transpose_b ? n : k,
                       desc.transpose_b ? k : n, ldb, 1, 0);
}

}  // namespace jitkern::internal
