// Intrinsic LSTM and GRU cells.
#ifndef JITKERN_MORE_RNN_H_
#define JITKERN_MORE_RNN_H_

#include <cstdint>

#include "jit/math/cells.h"
#include "more/loops.h"

namespace jitkern::more {
namespace {

// Narrower than other loops, as each holds every activation for every gate.
constexpr int kCellRegisters = 2;

// The `place`-th run of d values.
template <class T>
const T* Run(const void* array, int place = 0, int64_t d = 0) {
  return static_cast<const T*>(array) + place * d;
}

template <class T>
void Lstm(lstm_t step, const lstm_attr_t& attr, bool has_previous) {
  const CellKey key = {attr.act_gate, attr.act_cand, attr.act_cell,
                       attr.use_peephole};
  const int d = attr.d;
  ForEachSpan<T, kCellRegisters>(d, [&](auto span) JITKERN_BODY {
    const auto previous = has_previous ? span.Load(Run<T>(step.ct_1)) : 0.0;
    const auto [cell, hidden] = math::LstmStep(
        key,
        [&](int i) JITKERN_BODY { return span.Load(Run<T>(step.gates, i, d)); },
        [&](int i) JITKERN_BODY { return span.Load(Run<T>(step.wp, i, d)); },
        has_previous ? &previous : nullptr);
    span.Store(static_cast<T*>(step.ct), cell);
    span.Store(static_cast<T*>(step.ht), hidden);
  });
}

template <class T>
void LSTMCtHt(lstm_t* step, const lstm_attr_t* attr) {
  Lstm<T>(*step, *attr, /*has_previous=*/true);
}

template <class T>
void LSTMC1H1(lstm_t* step, const lstm_attr_t* attr) {
  Lstm<T>(*step, *attr, /*has_previous=*/false);
}

// `formula` gets the key, a loader of gates, and one of the previous state.
template <class T, class Formula>
JITKERN_INLINE void Gru(gru_t step, const gru_attr_t& attr, Formula formula) {
  const CellKey key = {attr.act_gate, attr.act_cand};
  const int d = attr.d;
  ForEachSpan<T, kCellRegisters>(d, [&](auto span) JITKERN_BODY {
    const auto gate = [&](int i) JITKERN_BODY {
      return span.Load(Run<T>(step.gates, i, d));
    };
    const auto previous = [&]() JITKERN_BODY {
      return span.Load(Run<T>(step.ht_1));
    };
    span.Store(static_cast<T*>(step.ht), formula(key, gate, previous));
  });
}

template <class T>
void GRUH1(gru_t* step, const gru_attr_t* attr) {
  Gru<T>(*step, *attr, [](const CellKey& key, auto gate, auto) JITKERN_BODY {
    return math::GruFirstOutput(key, gate(math::kUpdateGate),
                                gate(math::kStateGate));
  });
}

template <class T>
void GRUHtPart1(gru_t* step, const gru_attr_t* attr) {
  Gru<T>(*step, *attr,
         [](const CellKey& key, auto gate, auto previous) JITKERN_BODY {
           return math::GruReset(key, gate(math::kResetGate), previous());
         });
}

template <class T>
void GRUHtPart2(gru_t* step, const gru_attr_t* attr) {
  Gru<T>(*step, *attr,
         [](const CellKey& key, auto gate, auto previous) JITKERN_BODY {
           return math::GruOutput(key, gate(math::kUpdateGate),
                                  gate(math::kStateGate), previous());
         });
}

}  // namespace
}  // namespace jitkern::more

#endif  // JITKERN_MORE_RNN_H_
