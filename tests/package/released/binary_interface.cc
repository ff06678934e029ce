// What programs built against release 0.1, and ctypes users, have copied: the C
// structs and signatures, and the values of the enums. Add to this file with
// each release, and never change a line of it.
#include <cstddef>
#include <type_traits>

#include "jitkern/c_api.h"
#include "jitkern/catalog.h"
#include "jitkern/gemm.h"
#include "jitkern/graph.h"

namespace jitkern {
namespace {

// Whether the values count up from `first`.
template <class... Enum>
constexpr bool CountFrom(int first, Enum... values) {
  return ((static_cast<int>(values) == first++) && ...);
}

static_assert(CountFrom(0, JK_OK, JK_INVALID_ARGUMENT, JK_NOT_FOUND,
                        JK_ALREADY_EXISTS, JK_OUT_OF_RANGE, JK_OUT_OF_MEMORY,
                        JK_INTERNAL));
static_assert(CountFrom(0, JK_F32, JK_F64, JK_F16, JK_BF16, JK_I8, JK_I32,
                        JK_I64, JK_BOOL));
static_assert(CountFrom(1, JK_POOL_SUM, JK_POOL_AVG, JK_POOL_SQRT));
static_assert(JK_IDENTITY == 23 && JK_RELU == 25 && JK_SIGMOID == 28 &&
              JK_TANH == 31);
static_assert(JK_MAX_RANK == 8 && JK_DYNAMIC == kDynamic);

static_assert(CountFrom(0, kNone, kCRFDecoding, kEmbSeqPool, kGRUH1,
                        kGRUHtPart1, kGRUHtPart2, kHSum, kHMax, kLSTMCtHt,
                        kLSTMC1H1, kLayerNorm, kMatMul, kNCHW16CMulNC, kSeqPool,
                        kSoftmax, kStrideASum, kStrideScal, kVAdd, kVAddBias,
                        kVAddRelu, kVBroadcast, kVCopy, kVExp, kVIdentity,
                        kVMul, kVRelu, kVScal, kSgd, kVSigmoid, kVSquare, kVSub,
                        kVTanh, kVGelu, kVGeluTanh, kVSilu, kRMSNorm, kRoPE,
                        kRoPEInterleaved, kMaskedSoftmax, kCausalSoftmax,
                        kArgMax, kAdam, kAdamW));
static_assert(CountFrom(0, kNonePoolType, kSum, kAvg, kSqrt));
static_assert(CountFrom(0, Isa::kScalar, Isa::kAvx2, Isa::kAvx512));
static_assert(CountFrom(0, DType::kF32, DType::kF64, DType::kF16, DType::kBF16,
                        DType::kI8, DType::kI32, DType::kI64, DType::kBool));
static_assert(CountFrom(0, StatusCode::kOk, StatusCode::kInvalidArgument,
                        StatusCode::kNotFound, StatusCode::kAlreadyExists,
                        StatusCode::kOutOfRange, StatusCode::kOutOfMemory,
                        StatusCode::kInternal));
static_assert(CountFrom(0, internal::Precision::kFloat,
                        internal::Precision::kDouble));
static_assert(Shape::kMaxRank == 8 && kDynamic == INT64_MIN &&
              kNewestVersion == 0);

#define STRUCT(name, bytes, fields)         \
  namespace name##_layout {                 \
    using Struct = name;                    \
    static_assert(sizeof(Struct) == bytes); \
    fields                                  \
  }
#define AT(offset, type, field)                     \
  static_assert(offsetof(Struct, field) == offset); \
  static_assert(std::is_same_v<decltype(Struct::field), type>);
#define FUNCTION(name, ...) \
  static_assert(std::is_same_v<decltype(name), __VA_ARGS__>);

// clang-format off
STRUCT(jk_tensor, 80, AT(0, void*, data) AT(8, int, dtype) AT(12, int, rank)
  AT(16, int64_t[8], shape))
STRUCT(jk_attribute, 24, AT(0, const char*, name) AT(8, double, number)
  AT(16, const char*, text))
STRUCT(jk_kernel_info, 64, AT(0, const char*, name)
  AT(8, const char*, signature) AT(16, const char*, summary) AT(24, int, id)
  AT(28, int, version) AT(32, int, built_in) AT(40, size_t, input_count)
  AT(48, size_t, output_count) AT(56, size_t, attribute_count))
STRUCT(jk_lstm, 48, AT(0, void*, gates) AT(8, const void*, ct_1)
  AT(16, void*, ct) AT(24, void*, ht) AT(32, const void*, wp)
  AT(40, void*, checked))
STRUCT(jk_gru, 24, AT(0, void*, gates) AT(8, const void*, ht_1)
  AT(16, void*, ht))
STRUCT(jk_lstm_attr, 20, AT(0, int, d) AT(4, int, act_gate)
  AT(8, int, act_cand) AT(12, int, act_cell)
  AT(16, unsigned char, use_peephole))
STRUCT(jk_gru_attr, 12, AT(0, int, d) AT(4, int, act_gate) AT(8, int, act_cand))
STRUCT(jk_seq_pool_attr, 12, AT(0, int, w) AT(4, int, type) AT(8, int, h))
STRUCT(jk_matmul_attr, 24, AT(0, int, m) AT(4, int, n) AT(8, int, k)
  AT(16, void*, packed_weight))
STRUCT(jk_gemm_desc, 64, AT(0, int64_t, n) AT(8, int64_t, k)
  AT(16, int, weights) AT(20, float, alpha) AT(24, float, beta)
  AT(32, const char*, activation) AT(40, int, transpose_a)
  AT(44, int, transpose_b) AT(48, int, bias) AT(52, int, residual)
  AT(56, int, reproducible))
STRUCT(jk_gemm_args, 144, AT(0, int64_t, m) AT(8, int64_t, n)
  AT(16, int64_t, k) AT(24, const float*, a) AT(32, const float*, b)
  AT(40, const jk_packed_weights*, packed) AT(48, const float*, bias)
  AT(56, const float*, residual) AT(64, float*, c) AT(72, int64_t, lda)
  AT(80, int64_t, ldb) AT(88, int64_t, ldr) AT(96, int64_t, ldc)
  AT(104, int64_t, batch) AT(112, int64_t, stride_a) AT(120, int64_t, stride_b)
  AT(128, int64_t, stride_r) AT(136, int64_t, stride_c))
using ParallelFor = void(void*, int, void (*)(void*, int), void*);
STRUCT(jk_executor, 24, AT(0, int, threads) AT(8, ParallelFor*, parallel_for)
  AT(16, void*, pool))
STRUCT(jk_named_tensor, 88, AT(0, const char*, name) AT(8, jk_tensor, tensor))
STRUCT(jk_graph_desc, 56, AT(0, const char*, text)
  AT(8, const jk_named_tensor*, inputs) AT(16, size_t, input_count)
  AT(24, const jk_named_tensor*, constants) AT(32, size_t, constant_count)
  AT(40, const char* const*, outputs) AT(48, size_t, output_count))

FUNCTION(jk_last_error, const char*())
FUNCTION(jk_version, const char*())
FUNCTION(jk_call, int(const char*, const jk_tensor*, size_t, const jk_tensor*,
  size_t, const jk_attribute*, size_t))
FUNCTION(jk_infer_outputs, int(const char*, const jk_tensor*, size_t,
  jk_tensor*, size_t, const jk_attribute*, size_t))
FUNCTION(jk_kernel_count, size_t())
FUNCTION(jk_kernel_at, int(size_t, jk_kernel_info*))
FUNCTION(jk_find_kernel, int(const char*, jk_kernel_info*))
FUNCTION(jk_kernel_attribute, int(const char*, size_t, jk_attribute*))
FUNCTION(jk_lookup, int(const char*, int, int64_t, jk_function*))
FUNCTION(jk_lookup_lstm, int(const char*, int, const jk_lstm_attr*,
  jk_function*))
FUNCTION(jk_lookup_gru, int(const char*, int, const jk_gru_attr*, jk_function*))
FUNCTION(jk_lookup_seq_pool, int(int, const jk_seq_pool_attr*, jk_function*))
FUNCTION(jk_lookup_matmul, int(int, const jk_matmul_attr*, jk_function*))
FUNCTION(jk_packed_weights_size, int(int, int, int, size_t*))
FUNCTION(jk_pack_weights, int(int, const void*, void*, int, int))
FUNCTION(jk_gemm_create, int(const jk_gemm_desc*, jk_gemm**))
FUNCTION(jk_gemm_pack, int(const jk_gemm*, const jk_tensor*, const float*,
  jk_packed_weights**))
FUNCTION(jk_gemm_run, int(const jk_gemm*, const jk_gemm_args*,
  const jk_executor*))
FUNCTION(jk_gemm_destroy, void(jk_gemm*))
FUNCTION(jk_packed_weights_destroy, void(jk_packed_weights*))
FUNCTION(jk_program_create, int(const jk_graph_desc*, jk_program**))
FUNCTION(jk_program_run, int(const jk_program*, const jk_tensor*, size_t,
  const jk_tensor*, size_t, const jk_executor*, void*, size_t))
FUNCTION(jk_program_workspace_size, int(const jk_program*, const jk_tensor*,
  size_t, size_t*))
FUNCTION(jk_program_infer_outputs, int(const jk_program*, const jk_tensor*,
  size_t, jk_tensor*, size_t))
FUNCTION(jk_program_explain, int(const jk_program*, char*, size_t, size_t*))
FUNCTION(jk_program_destroy, void(jk_program*))
// clang-format on

// A field at the end of one of these keeps sources compiling, but breaks built
// programs. So it needs a new minor version, which gives a new SOVERSION.
#if JITKERN_VERSION_MAJOR == 0 && JITKERN_VERSION_MINOR == 1 && \
    _GLIBCXX_USE_CXX11_ABI && !defined(_GLIBCXX_DEBUG)
static_assert(sizeof(Options) == 64 && sizeof(Statistics) == 40);
static_assert(sizeof(KernelInfo) == 200 && sizeof(OperandInfo) == 80);
static_assert(sizeof(Operator) == 240 && sizeof(Attribute) == 72);
static_assert(sizeof(GemmDesc) == 48 && sizeof(GemmArgs) == 144);
static_assert(sizeof(Executor) == 40 && sizeof(Tensor) == 88);
static_assert(sizeof(Port) == 112);
#endif

}  // namespace
}  // namespace jitkern
