// Intrinsic LSTM and GRU cells.
#ifndef JITKERN_MORE_KERNELS_RNN_H_
#define JITKERN_MORE_KERNELS_RNN_H_

#include <cstdint>

#include "jit/math/cells.h"
#include "more/simd/loops.h"

namespace jitkern::more {
namespace {

// The arrays that the members of a step point to.
template <class T, class Span>
struct StepArrays {
  // From the `place`-th run of d values.
  JITKERN_INLINE auto Load(const void* array, int place = 0) const {
    return span.Load(static_cast<const T*>(array) + place * d);
  }
  JITKERN_INLINE void Store(void* array, VecOf<Span> value) const {
    span.Store(static_cast<T*>(array), value);
  }

  Span span;
  int64_t d;
};

// Thinner than other loops, as a body holds every activation for every gate.
template <class T, class Body>
JITKERN_INLINE void ForEachSpanOfCell(int64_t d, Body body) {
  ForEachSpan<T, 2, kHeavy>(d, [&](auto span) JITKERN_BODY {
    body(StepArrays<T, decltype(span)>{span, d});
  });
}

template <class T>
[[gnu::noinline]] void Lstm(lstm_t* step, const lstm_attr_t* attr,
                            bool has_previous) {
  const CellKey key = {attr->act_gate, attr->act_cand, attr->act_cell,
                       attr->use_peephole};
  const lstm_t at = *step;
  ForEachSpanOfCell<T>(attr->d, [&](auto arrays) JITKERN_BODY {
    const auto previous = has_previous ? arrays.Load(at.ct_1) : 0.0;
    const auto next = math::LstmStep(
        key, [&](int i) JITKERN_BODY { return arrays.Load(at.gates, i); },
        [&](int i) JITKERN_BODY { return arrays.Load(at.wp, i); },
        has_previous ? &previous : nullptr);
    arrays.Store(at.ct, next.cell);
    arrays.Store(at.ht, next.hidden);
  });
}

template <class T>
void LSTMCtHt(lstm_t* step, const lstm_attr_t* attr) {
  Lstm<T>(step, attr, true);
}

template <class T>
void LSTMC1H1(lstm_t* step, const lstm_attr_t* attr) {
  Lstm<T>(step, attr, false);
}

template <KernelType kType, class T>
void Gru(gru_t* step, const gru_attr_t* attr) {
  const CellKey key = {attr->act_gate, attr->act_cand};
  const gru_t at = *step;
  ForEachSpanOfCell<T>(attr->d, [&](auto arrays) JITKERN_BODY {
    arrays.Store(
        at.ht,
        math::GruStep<kType>(
            key, [&](int i) JITKERN_BODY { return arrays.Load(at.gates, i); },
            [&]() JITKERN_BODY { return arrays.Load(at.ht_1); }));
  });
}

template <class T>
constexpr auto GRUH1 = Gru<kGRUH1, T>;
template <class T>
constexpr auto GRUHtPart1 = Gru<kGRUHtPart1, T>;
template <class T>
constexpr auto GRUHtPart2 = Gru<kGRUHtPart2, T>;

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_KERNELS_RNN_H_
