// LIBXSMM's generated kernels. It is column-major, so it sees every matrix
// transposed, and computes a product as B' A'.
#include <libxsmm.h>

#include <algorithm>
#include <array>

#include "bench/compare/peer.h"

namespace compare {
namespace {

constexpr libxsmm_datatype kF32 = LIBXSMM_DATATYPE_F32;

libxsmm_gemmfunction Gemm(int m, int n, int k, int64_t lda, int64_t ldb,
                          int64_t ldc, libxsmm_bitfield flags = 0) {
  return libxsmm_dispatch_gemm(
      libxsmm_create_gemm_shape(n, m, k, static_cast<int>(ldb),
                                static_cast<int>(lda), static_cast<int>(ldc),
                                kF32, kF32, kF32, kF32),
      flags | LIBXSMM_GEMM_FLAG_BETA_0, LIBXSMM_GEMM_PREFETCH_NONE);
}

libxsmm_gemm_param Operands(float* a, float* b, float* c) {
  libxsmm_gemm_param param = {};
  param.a.primary = b;
  param.b.primary = a;
  param.c.primary = c;
  return param;
}

// Null where LIBXSMM declined to generate the kernel.
template <class Kernel, class Param>
Runner Bind(Kernel kernel, Param param) {
  if (kernel == nullptr) return nullptr;
  return Repeat([kernel, param] { kernel(&param); });
}

// B packed into panels of `width` columns, and A in blocks that stay in L2.
Runner Panels(const Problem& p, int width) {
  const int height = std::max(12, 65536 / p.k / 12 * 12);
  const auto packed = AllocateFloats(static_cast<size_t>(p.n + width) * p.k);
  std::vector<std::pair<libxsmm_gemmfunction, libxsmm_gemm_param>> calls;
  for (int64_t row = 0; row < p.m; row += height) {
    for (int64_t column = 0; column < p.n; column += width) {
      const int rows = std::min<int>(height, p.m - row);
      const int columns = std::min<int>(width, p.n - column);
      float* panel = &packed[column * p.k];
      for (int64_t i = 0; row == 0 && i < p.k; ++i) {
        std::copy_n(p.b + i * p.n + column, columns, panel + i * width);
      }
      calls.emplace_back(
          Gemm(rows, columns, p.k, p.k, width, p.n),
          Operands(p.a + row * p.k, panel, p.out + row * p.n + column));
      if (calls.back().first == nullptr) return nullptr;
    }
  }
  return Repeat([packed, calls] {
    for (const auto& [kernel, param] : calls) kernel(&param);
  });
}

libxsmm_meltwfunction_unary UnaryKernel(libxsmm_meltw_unary_type type, int m,
                                        int n, int64_t ldi, int ldo,
                                        libxsmm_bitfield flags = 0) {
  return libxsmm_dispatch_meltw_unary(
      type,
      libxsmm_create_meltw_unary_shape(n, m, static_cast<int>(ldi), ldo, kF32,
                                       kF32, kF32),
      flags);
}

libxsmm_meltw_unary_param UnaryOperands(float* in, float* out) {
  libxsmm_meltw_unary_param param = {};
  param.in.primary = in;
  param.out.primary = out;
  return param;
}

// With `copy`, each head's B is first made dense, and transposed if need be.
Runner Heads(const Problem& p, bool copy) {
  const Strides s = p.strides;
  const auto dense = AllocateFloats(static_cast<size_t>(p.k) * p.n);
  const auto prepare =
      s.transpose_b
          ? UnaryKernel(LIBXSMM_MELTW_TYPE_UNARY_TRANSFORM_NORM_TO_NORMT, p.n,
                        p.k, s.ldb, p.n)
          : UnaryKernel(LIBXSMM_MELTW_TYPE_UNARY_IDENTITY, p.k, p.n, s.ldb,
                        p.n);
  const auto multiply =
      Gemm(p.m, p.n, p.k, s.lda, copy ? p.n : s.ldb, s.ldc,
           s.transpose_b && !copy ? LIBXSMM_GEMM_FLAG_TRANS_A : 0);
  if (prepare == nullptr || multiply == nullptr) return nullptr;
  return Repeat([=] {
    for (int i = 0; i < s.batch; ++i) {
      float* b = p.b + i * s.b;
      if (copy) {
        const auto param = UnaryOperands(b, dense.get());
        prepare(&param);
      }
      const auto param =
          Operands(p.a + i * s.a, copy ? dense.get() : b, p.out + i * s.c);
      multiply(&param);
    }
  });
}

Runner Unary(const Problem& p, libxsmm_meltw_unary_type type,
             libxsmm_bitfield flags = 0) {
  return Bind(UnaryKernel(type, p.m, p.n, p.n, p.n, flags),
              UnaryOperands(p.a, p.out));
}

libxsmm_meltwfunction_binary BinaryKernel(libxsmm_meltw_binary_type type, int n,
                                          libxsmm_bitfield flags) {
  return libxsmm_dispatch_meltw_binary(
      type,
      libxsmm_create_meltw_binary_shape(n, 1, n, n, n, kF32, kF32, kF32, kF32),
      flags);
}

libxsmm_meltw_binary_param BinaryOperands(float* a, float* b, float* out) {
  libxsmm_meltw_binary_param param = {};
  param.in0.primary = a;
  param.in1.primary = b;
  param.out.primary = out;
  return param;
}

// One fused kernel, through LIBXSMM's matrix equations.
Runner AddRelu(const Problem& p) {
  const int equation = libxsmm_meqn_create();
  const auto op = libxsmm_create_meqn_op_metadata(equation, -1);
  const auto shape = libxsmm_create_meqn_arg_shape(p.n, 1, p.n, kF32);
  libxsmm_meqn_push_back_unary_op(op, LIBXSMM_MELTW_TYPE_UNARY_RELU, kF32, 0);
  libxsmm_meqn_push_back_binary_op(op, LIBXSMM_MELTW_TYPE_BINARY_ADD, kF32, 0);
  for (const int position : {0, 1}) {
    libxsmm_meqn_push_back_arg(
        libxsmm_create_meqn_arg_metadata(equation, position), shape,
        libxsmm_create_matrix_arg_attributes(LIBXSMM_MATRIX_ARG_TYPE_SINGULAR,
                                             LIBXSMM_MATRIX_ARG_SET_TYPE_NONE,
                                             0, 0));
  }
  const auto kernel = libxsmm_dispatch_meqn(equation, shape);
  if (kernel == nullptr) return nullptr;
  std::array<libxsmm_matrix_arg, 2> inputs = {};
  inputs[0].primary = p.a;
  inputs[1].primary = p.b;
  libxsmm_meqn_param param = {};
  param.output.primary = p.out;
  return Repeat([=]() mutable {
    param.inputs = inputs.data();
    kernel(&param);
  });
}

Runner EmbSeqPool(const Problem& p) {
  const auto kernel = UnaryKernel(
      LIBXSMM_MELTW_TYPE_UNARY_REDUCE_COLS_IDX_OP_ADD, 0, p.n, p.n, p.n,
      LIBXSMM_MELTW_FLAG_UNARY_IDX_SIZE_8BYTES |
          LIBXSMM_MELTW_FLAG_UNARY_REDUCE_NO_PREFETCH);
  if (kernel == nullptr) return nullptr;
  auto param = UnaryOperands(p.a, p.out);
  param.in.secondary = const_cast<int64_t*>(p.index);
  return Repeat([=, rows = static_cast<uint64_t>(p.m)]() mutable {
    param.in.tertiary = &rows;
    kernel(&param);
  });
}

Runner Sgd(const Problem& p) {
  static float step = -kFactor;
  const auto kernel = BinaryKernel(LIBXSMM_MELTW_TYPE_BINARY_MULADD, p.n,
                                   LIBXSMM_MELTW_FLAG_BINARY_BCAST_SCALAR_IN_1);
  if (kernel == nullptr) return nullptr;
  return Repeat(
      [p, kernel, param = BinaryOperands(nullptr, &step, nullptr)]() mutable {
        for (int64_t row = 0; row < p.m; ++row) {
          param.in0.primary = p.a + row * p.n;
          param.out.primary = p.out + p.index[row] * p.n;
          kernel(&param);
        }
      });
}

Runner Solve(const Problem& p) {
  static float factor = kFactor;
  switch (p.op) {
    case Op::kAdd:
      return Bind(BinaryKernel(LIBXSMM_MELTW_TYPE_BINARY_ADD, p.n, 0),
                  BinaryOperands(p.a, p.b, p.out));
    case Op::kAddRelu:
      return AddRelu(p);
    case Op::kScale:
      return Bind(BinaryKernel(LIBXSMM_MELTW_TYPE_BINARY_MUL, p.n,
                               LIBXSMM_MELTW_FLAG_BINARY_BCAST_SCALAR_IN_1),
                  BinaryOperands(p.a, &factor, p.out));
    case Op::kSum:
      return Unary(p, LIBXSMM_MELTW_TYPE_UNARY_REDUCE_X_OP_ADD,
                   LIBXSMM_MELTW_FLAG_UNARY_REDUCE_ROWS);
    case Op::kMax:
      return Unary(p, LIBXSMM_MELTW_TYPE_UNARY_REDUCE_X_OP_MAX,
                   LIBXSMM_MELTW_FLAG_UNARY_REDUCE_ROWS);
    case Op::kExp:
      return Unary(p, LIBXSMM_MELTW_TYPE_UNARY_EXP);
    case Op::kSigmoid:
      return Unary(p, LIBXSMM_MELTW_TYPE_UNARY_SIGMOID);
    case Op::kTanh:
      return Unary(p, LIBXSMM_MELTW_TYPE_UNARY_TANH);
    case Op::kSeqPool:
      return Unary(p, LIBXSMM_MELTW_TYPE_UNARY_REDUCE_X_OP_ADD,
                   LIBXSMM_MELTW_FLAG_UNARY_REDUCE_COLS);
    case Op::kEmbSeqPool:
      return EmbSeqPool(p);
    case Op::kSgd:
      return Sgd(p);
    case Op::kMatMul:
      return Bind(Gemm(p.m, p.n, p.k, p.k, p.n, p.n),
                  Operands(p.a, p.b, p.out));
    case Op::kScores:
    case Op::kContext:
      return Heads(p, /*copy=*/false);
    case Op::kCachedLookup:
    case Op::kFirstLookup:
      return RepeatLookup(p.op, [](MatMulKey key) {
        return Gemm(key.m, key.n, key.k, key.k, key.n, key.n);
      });
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace compare

void Enter(const compare::Problem& p, compare::Entries& entries) {
  const auto enter = [&](const std::string& variant,
                         const compare::Runner& run) {
    if (run) entries.push_back({variant, run});
  };
  libxsmm_init();
  enter("", compare::Solve(p));
  if (p.strides.batch > 1)
    enter("dense copy", compare::Heads(p, /*copy=*/true));
  if (p.op != compare::Op::kMatMul) return;
  for (const int width : {16, 24, 32, 64, 96}) {
    if (width < p.n)
      enter("panels of " + std::to_string(width), compare::Panels(p, width));
  }
}

void GetVersion(std::string& version) { version = LIBXSMM_VERSION; }
