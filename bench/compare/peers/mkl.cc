// MKL's vector maths, and its plain, packed and generated products.
#include <mkl_blas.h>
#include <mkl_cblas.h>
#include <mkl_service.h>
#include <mkl_vml.h>

#include "bench/compare/peers/cblas_entries.h"

namespace compare {
namespace {

Runner Packed(const Problem& p) {
  const size_t bytes = cblas_sgemm_pack_get_size(CblasBMatrix, p.m, p.n, p.k);
  const auto packed = AllocateFloats(bytes / sizeof(float) + 1);
  cblas_sgemm_pack(CblasRowMajor, CblasBMatrix, CblasNoTrans, p.m, p.n, p.k, 1,
                   p.b, p.n, packed.get());
  return Repeat([p, packed] {
    cblas_sgemm_compute(CblasRowMajor, CblasNoTrans, CblasPacked, p.m, p.n, p.k,
                        p.a, p.k, packed.get(), p.n, 0, p.out, p.n);
  });
}

// MKL falls back to sgemm where it generates nothing.
Runner Generated(const Problem& p) {
  const Strides s = p.strides;
  void* jitter = nullptr;
  mkl_jit_create_sgemm(&jitter, MKL_ROW_MAJOR, MKL_NOTRANS,
                       s.transpose_b ? MKL_TRANS : MKL_NOTRANS, p.m, p.n, p.k,
                       1, s.lda, s.ldb, 0, s.ldc);
  const std::shared_ptr<void> owned(jitter, mkl_jit_destroy);
  return Repeat([p, s, owned, kernel = mkl_jit_get_sgemm_ptr(jitter)] {
    for (int i = 0; i < s.batch; ++i) {
      kernel(owned.get(), p.a + i * s.a, p.b + i * s.b, p.out + i * s.c);
    }
  });
}

Runner Solve(const Problem& p) {
  // "Low accuracy" is 4 ULP, which is in the same class as the other peers.
  constexpr MKL_INT64 kMode = VML_LA | VML_ERRMODE_IGNORE;
  switch (p.op) {
    case Op::kAdd:
      return RepeatCall(vmsAdd, p.n, p.a, p.b, p.out, kMode);
    case Op::kExp:
      return RepeatCall(vmsExp, p.n, p.a, p.out, kMode);
    case Op::kTanh:
      return RepeatCall(vmsTanh, p.n, p.a, p.out, kMode);
    case Op::kMatMul:
    case Op::kScores:
    case Op::kContext:
      return Generated(p);
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace compare

void Enter(const compare::Problem& p, compare::Entries& entries) {
  compare::EnterCblas(p, entries);
  if (auto run = compare::Solve(p))
    entries.push_back({p.is_product() ? "jit" : "", run});
  if (p.op == compare::Op::kMatMul)
    entries.push_back({"packed", compare::Packed(p)});
}

void GetVersion(std::string& version) {
  MKLVersion v;
  mkl_get_version(&v);
  version =
      std::to_string(v.MajorVersion) + "." + std::to_string(v.UpdateVersion);
}
