// The C API's dense layers.
#include "jitkern/gemm.h"

#include "bindings/c/bridge.h"

struct jk_gemm : jitkern::Gemm {};
struct jk_integer_gemm : jitkern::IntegerGemm {};
struct jk_packed_weights : jitkern::PackedWeights {};

namespace jitkern::c_api {
namespace {

static_assert(JK_DYNAMIC == kDynamic);

GemmDesc ToDesc(const jk_gemm_desc& c) {
  return {.n = c.n,
          .k = c.k,
          .transpose_b = c.transpose_b != 0,
          .weights = static_cast<DType>(c.weights),
          .alpha = c.alpha,
          .beta = c.beta,
          .bias = c.bias != 0,
          .activation = to_kerneltype(c.activation ? c.activation : ""),
          .residual = c.residual != 0,
          .reproducible = c.reproducible != 0,
          .transpose_a = c.transpose_a != 0};
}

GemmArgs ToArgs(const jk_gemm_args& c) {
  return {.m = c.m,
          .n = c.n,
          .k = c.k,
          .a = c.a,
          .lda = c.lda,
          .b = c.b,
          .ldb = c.ldb,
          .packed = c.packed,
          .bias = c.bias,
          .residual = c.residual,
          .ldr = c.ldr,
          .c = c.c,
          .ldc = c.ldc,
          .batch = c.batch,
          .stride_a = c.stride_a,
          .stride_b = c.stride_b,
          .stride_c = c.stride_c,
          .stride_r = c.stride_r};
}

GemmArgs ToArgs(const jk_gemm_args* c, const jk_gemm_extras* extras) {
  GemmArgs args = ToArgs(*NotNull(c, "args"));
  if (extras == nullptr) return args;
  args.workspace = Sized(extras, "extras").workspace;
  args.workspace_bytes = extras->workspace_bytes;
  args.gate = extras->gate;
  args.gate_bias = extras->gate_bias;
  return args;
}

ConstTensor Required(const jk_tensor* tensor, const char* name) {
  return ToTensor(*NotNull(tensor, name), name);
}

ConstTensor Optional(const jk_tensor* tensor, const char* name) {
  return tensor != nullptr ? Required(tensor, name) : ConstTensor();
}

template <class Layer>
jk_status WorkspaceSize(const Layer* gemm, const jk_gemm_args* args,
                        size_t* bytes) {
  return Guard([&] {
    *NotNull(bytes, "bytes") =
        NotNull(gemm, "gemm")->workspace_size(ToArgs(args, nullptr));
  });
}

}  // namespace

extern "C" {

JITKERN_API jk_status jk_gemm_create(const jk_gemm_desc* desc, jk_gemm** gemm) {
  const jk_gemm_mode mode = JK_GEMM_MODE;
  return jk_gemm_create_with(desc, &mode, gemm);
}

JITKERN_API jk_status jk_gemm_create_with(const jk_gemm_desc* desc,
                                          const jk_gemm_mode* mode,
                                          jk_gemm** gemm) {
  return Create(gemm, "gemm", [&] {
    GemmDesc all = ToDesc(*NotNull(desc, "desc"));
    const jk_gemm_mode& c = Sized(mode, "mode");
    if (c.compute != JK_F32 && c.compute != JK_I8) {
      throw Error("mode: compute = " + std::to_string(c.compute) +
                  " is not JK_F32 or JK_I8");
    }
    if (c.format != nullptr) all.format = ParseWeightFormat(c.format);
    all.compute = c.compute == JK_I8 ? Compute::kI8 : Compute::kF32;
    all.group_size = c.group_size;
    all.zero_points = c.zero_points != 0;
    all.gated = c.gated != 0;
    return Gemm(all);
  });
}

JITKERN_API void jk_gemm_destroy(jk_gemm* gemm) { delete gemm; }

JITKERN_API jk_status jk_gemm_pack(const jk_gemm* gemm, const jk_tensor* b,
                                   const float* scales,
                                   jk_packed_weights** packed) {
  return Create(packed, "packed", [&] {
    return NotNull(gemm, "gemm")->Pack(Required(b, "b"), scales);
  });
}

JITKERN_API jk_status jk_gemm_pack_with(const jk_gemm* gemm, const jk_tensor* b,
                                        const jk_tensor* scales,
                                        const jk_executor* executor,
                                        jk_packed_weights** packed) {
  return Create(packed, "packed", [&] {
    const Gemm& layer = *NotNull(gemm, "gemm");
    if (scales == nullptr)
      return layer.Pack(Required(b, "b"), ToExecutor(executor));
    return layer.Pack(Required(b, "b"), Required(scales, "scales"),
                      ToExecutor(executor));
  });
}

JITKERN_API jk_status jk_gemm_pack_blocks(const jk_gemm* gemm, const void* data,
                                          size_t bytes,
                                          const jk_executor* executor,
                                          jk_packed_weights** packed) {
  return Create(packed, "packed", [&] {
    return NotNull(gemm, "gemm")->PackBlocks(data, bytes, ToExecutor(executor));
  });
}

JITKERN_API jk_status jk_gemm_pack_groups(const jk_gemm* gemm,
                                          const jk_tensor* codes,
                                          const jk_tensor* scales,
                                          const jk_tensor* zero_points,
                                          const jk_executor* executor,
                                          jk_packed_weights** packed) {
  return Create(packed, "packed", [&] {
    return NotNull(gemm, "gemm")
        ->PackGroups(Required(codes, "codes"), Required(scales, "scales"),
                     Optional(zero_points, "zero_points"),
                     ToExecutor(executor));
  });
}

JITKERN_API jk_status jk_packed_weights_read_row(
    const jk_packed_weights* packed, int64_t row, float* to) {
  return Guard([&] { NotNull(packed, "packed")->ReadRow(row, to); });
}

JITKERN_API void jk_packed_weights_destroy(jk_packed_weights* packed) {
  delete packed;
}

JITKERN_API jk_status jk_gemm_workspace_size(const jk_gemm* gemm,
                                             const jk_gemm_args* args,
                                             size_t* bytes) {
  return WorkspaceSize(gemm, args, bytes);
}

JITKERN_API jk_status jk_gemm_run(const jk_gemm* gemm, const jk_gemm_args* args,
                                  const jk_executor* executor) {
  return jk_gemm_run_with(gemm, args, nullptr, executor);
}

JITKERN_API jk_status jk_gemm_run_with(const jk_gemm* gemm,
                                       const jk_gemm_args* args,
                                       const jk_gemm_extras* extras,
                                       const jk_executor* executor) {
  return Guard([&] {
    NotNull(gemm, "gemm")->Run(ToArgs(args, extras), ToExecutor(executor));
  });
}

JITKERN_API jk_status jk_integer_gemm_create(const jk_gemm_desc* desc,
                                             jk_integer_gemm** gemm) {
  return Create(gemm, "gemm",
                [&] { return IntegerGemm(ToDesc(*NotNull(desc, "desc"))); });
}

JITKERN_API jk_status jk_integer_gemm_pack(const jk_integer_gemm* gemm,
                                           const jk_tensor* b,
                                           const jk_tensor* zero_points,
                                           const jk_tensor* scales,
                                           const jk_executor* executor,
                                           jk_packed_weights** packed) {
  return Create(packed, "packed", [&] {
    return NotNull(gemm, "gemm")
        ->Pack(Required(b, "b"), Optional(zero_points, "zero_points"),
               Optional(scales, "scales"), ToExecutor(executor));
  });
}

JITKERN_API jk_status jk_integer_gemm_workspace_size(
    const jk_integer_gemm* gemm, const jk_gemm_args* args, size_t* bytes) {
  return WorkspaceSize(gemm, args, bytes);
}

JITKERN_API jk_status jk_integer_gemm_run(const jk_integer_gemm* gemm,
                                          const jk_gemm_args* args,
                                          const jk_integer_args* integers,
                                          const jk_gemm_extras* extras,
                                          const jk_executor* executor) {
  return Guard([&] {
    const jk_integer_args& c = Sized(integers, "integers");
    NotNull(gemm, "gemm")
        ->Run({ToArgs(args, extras), c.codes, static_cast<DType>(c.code_type),
               c.zero_points, c.zero_point_stride, c.scales, c.scale_stride,
               c.sums},
              ToExecutor(executor));
  });
}

JITKERN_API void jk_integer_gemm_destroy(jk_integer_gemm* gemm) { delete gemm; }

}  // extern "C"
}  // namespace jitkern::c_api
