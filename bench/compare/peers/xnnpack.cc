// XNNPACK's operators, created and set up once.
#include <xnnpack.h>

#include <limits>

#include "bench/compare/peer.h"

void Enter(const compare::Problem& p, compare::Entries& entries) {
  using compare::Op;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  xnn_initialize(nullptr);
  xnn_operator_t op = nullptr;
  switch (p.op) {
    case Op::kSigmoid:
      xnn_create_sigmoid_nc_f32(p.n, p.n, p.n, 0, &op);
      xnn_setup_sigmoid_nc_f32(op, p.m, p.a, p.out, nullptr);
      break;
    case Op::kSoftmax:
      xnn_create_softmax_nc_f32(p.n, p.n, p.n, 0, &op);
      xnn_setup_softmax_nc_f32(op, p.m, p.a, p.out, nullptr);
      break;
    case Op::kMatMul:
      xnn_create_fully_connected_nc_f32(p.k, p.n, p.k, p.n, p.b, nullptr,
                                        -kInfinity, kInfinity,
                                        XNN_FLAG_TRANSPOSE_WEIGHTS, &op);
      xnn_setup_fully_connected_nc_f32(op, p.m, p.a, p.out, nullptr);
      break;
    default:
      return;
  }
  const std::shared_ptr<xnn_operator> owned(op, xnn_delete_operator);
  entries.push_back({"", compare::Repeat([owned] {
                       xnn_run_operator(owned.get(), nullptr);
                     })});
}

void GetVersion(std::string& version) { version.clear(); }
