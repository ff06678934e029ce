// A problem's buffers, filled with seeded random numbers.
#ifndef JITKERN_BENCH_COMPARE_WORKLOAD_H_
#define JITKERN_BENCH_COMPARE_WORKLOAD_H_

#include <memory>
#include <random>
#include <vector>

#include "bench/compare/families.h"
#include "bench/compare/oracle.h"
#include "bench/compare/race.h"
#include "bench/compare/weights.h"

namespace compare {

class Workload {
 public:
  // Buffers start on a cache line, or 4 bytes past one if `misaligned`.
  Workload(const Row& row, bool misaligned, Quantizer quantize);
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;

  const Problem& problem() const { return problem_; }

  // Solves the problem once. Returns the error, as oracle.h measures it;
  // infinite if an output is NaN or left unwritten.
  double ErrorOf(const Contender& contender);

 private:
  float* Allocate(int64_t count, bool random = true);
  void DrawQuantized(Quantizer quantize);
  void DrawAttention(int64_t queries, int64_t cached);
  void SwapWideInputs();

  bool misaligned_;
  std::mt19937 random_{1};
  std::vector<std::shared_ptr<float[]>> buffers_;
  std::vector<int64_t> index_;
  std::vector<int> track_;
  std::vector<uint8_t> a_codes_;
  Weights weights_;
  std::vector<float> initial_out_;
  // An activation is checked far enough out to show an approximation that holds
  // only near zero, and timed where no peer takes a slow path.
  std::vector<float> wide_a_;
  Problem problem_;
  Answer answer_;
};

}  // namespace compare

#endif  // JITKERN_BENCH_COMPARE_WORKLOAD_H_
