// The reference forward pass of Viterbi decoding.
#ifndef JITKERN_REFER_KERNELS_CRF_H_
#define JITKERN_REFER_KERNELS_CRF_H_

#include <cstdint>

namespace jitkern::refer {

// Sums stay in T, so that every implementation sees the same ties.
template <class T>
void CRFDecoding(int steps, const T* x, const T* w, T* alpha, int* track,
                 int tags) {
  if (steps <= 0) return;
  const int64_t width = tags;
  const T* transitions = w + 2 * width;
  for (int to = 0; to < tags; ++to) alpha[to] = w[to] + x[to];
  for (int64_t step = 1; step < steps; ++step) {
    const T* previous = alpha + (step - 1) * width;
    for (int to = 0; to < tags; ++to) {
      T best = previous[0] + transitions[to];
      int best_from = 0;
      for (int from = 1; from < tags; ++from) {
        const T score = previous[from] + transitions[from * width + to];
        if (score > best) {
          best = score;
          best_from = from;
        }
      }
      alpha[step * width + to] = best + x[step * width + to];
      track[step * width + to] = best_from;
    }
  }
}

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_KERNELS_CRF_H_
