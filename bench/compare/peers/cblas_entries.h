// The products that any BLAS offers. Include the library's CBLAS header first.
#ifndef JITKERN_BENCH_COMPARE_PEERS_CBLAS_ENTRIES_H_
#define JITKERN_BENCH_COMPARE_PEERS_CBLAS_ENTRIES_H_

#include "bench/compare/peer.h"

namespace compare {

inline void EnterCblas(const Problem& p, Entries& entries) {
  if (!p.is_product() || p.op == Op::kDenseGelu) return;
  entries.push_back({"sgemm", Repeat([p, s = p.strides] {
                       for (int i = 0; i < s.batch; ++i) {
                         cblas_sgemm(CblasRowMajor, CblasNoTrans,
                                     s.transpose_b ? CblasTrans : CblasNoTrans,
                                     p.m, p.n, p.k, 1, p.a + i * s.a, s.lda,
                                     p.b + i * s.b, s.ldb, 0, p.out + i * s.c,
                                     s.ldc);
                       }
                     })});
  if (p.op != Op::kMatMul) return;
  if (p.n == 1) {
    entries.push_back(
        {"sgemv", RepeatCall(cblas_sgemv, CblasRowMajor, CblasNoTrans, p.m, p.k,
                             1.0F, p.a, p.k, p.b, 1, 0.0F, p.out, 1)});
  } else if (p.m == 1) {
    entries.push_back(
        {"sgemv", RepeatCall(cblas_sgemv, CblasRowMajor, CblasTrans, p.k, p.n,
                             1.0F, p.b, p.n, p.a, 1, 0.0F, p.out, 1)});
    const auto columns = AllocateFloats(static_cast<size_t>(p.n) * p.k);
    for (int64_t i = 0; i < p.n; ++i)
      cblas_scopy(p.k, p.b + i, p.n, &columns[i * p.k], 1);
    entries.push_back({"sgemv, transposed", Repeat([p, columns] {
                         cblas_sgemv(CblasRowMajor, CblasNoTrans, p.n, p.k, 1,
                                     columns.get(), p.k, p.a, 1, 0, p.out, 1);
                       })});
  }
}

}  // namespace compare

#endif  // JITKERN_BENCH_COMPARE_PEERS_CBLAS_ENTRIES_H_
