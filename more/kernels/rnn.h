// Intrinsic LSTM and GRU cells.
#ifndef JITKERN_MORE_KERNELS_RNN_H_
#define JITKERN_MORE_KERNELS_RNN_H_

#include <cstdint>

#include "jit/math/cells.h"
#include "more/kernels/vector.h"
#include "more/simd/loops.h"

namespace jitkern::more {
namespace {

// The elements of an LSTM that are in flight, few enough to stay in L1.
constexpr int kCellBlock = 256;

// Room for a block of one gate.
template <class T>
struct alignas(kVectorBytes) GateBlock {
  // The n activations of x, which stay valid until the next call.
  JITKERN_INLINE const T* Activate(KernelType type, const T* x, int n) {
    if (type == kVIdentity) return x;
    if (type == kVSigmoid) {
      VSigmoid<T>(x, values, n);
    } else if (type == kVTanh) {
      VTanh<T>(x, values, n);
    } else {
      VRelu<T>(x, values, n);
    }
    return values;
  }

  T values[kCellBlock];
};

// Element `start` of the `place`-th run of d values.
template <class T>
const T* Run(const void* array, int64_t start, int place = 0, int64_t d = 0) {
  return static_cast<const T*>(array) + place * d + start;
}

// Sets `sum` to x + weight * state, and returns it.
template <class T>
[[gnu::noinline]] const T* AddPeephole(const T* x, const T* weight,
                                       const T* state, T* sum, int n) {
  ForEachSpan<T>(n, [=](auto span) JITKERN_BODY {
    span.Store(sum, Fma(span.Load(weight), span.Load(state), span.Load(x)));
  });
  return sum;
}

// The steps of math::LstmStep, each over a block. The elementwise kernels serve
// for them, where one loop would hold every activation five times over.
template <bool kHasPrevious, class T>
void Lstm(lstm_t* step, const lstm_attr_t* attr) {
  const int64_t d = attr->d;
  GateBlock<T> blocks[4];
  for (int64_t start = 0; start < d; start += kCellBlock) {
    const int n = d - start < kCellBlock ? d - start : kCellBlock;
    // Lets the gate see `state`, unless that is null.
    const auto gate = [&](int place, const T* state) JITKERN_BODY {
      const T* x = Run<T>(step->gates, start, place, d);
      if (attr->use_peephole && state != nullptr) {
        x = AddPeephole(x, Run<T>(step->wp, start, place - 1, d), state,
                        blocks[place].values, n);
      }
      return blocks[place].Activate(attr->act_gate, x, n);
    };
    const T* previous = kHasPrevious ? Run<T>(step->ct_1, start) : nullptr;
    T* cell = static_cast<T*>(step->ct) + start;
    GateBlock<T>& spare = blocks[math::kCandidate];
    const T* candidate =
        spare.Activate(attr->act_cand, Run<T>(step->gates, start), n);
    const T* input = gate(math::kInputGate, previous);
    if constexpr (kHasPrevious) {
      const T* forget = gate(math::kForgetGate, previous);
      ForEachSpan<T>(n, [&](auto span) JITKERN_BODY {
        span.Store(cell, Fma(span.Load(forget), span.Load(previous),
                             span.Load(candidate) * span.Load(input)));
      });
    } else {
      VMul(candidate, input, cell, n);
    }
    const T* output = gate(math::kOutputGate, cell);
    VMul(spare.Activate(attr->act_cell, cell, n), output,
         static_cast<T*>(step->ht) + start, n);
  }
}

template <class T>
constexpr auto LSTMCtHt = Lstm<true, T>;
template <class T>
constexpr auto LSTMC1H1 = Lstm<false, T>;

template <KernelType kType, class T>
void Gru(gru_t* step, const gru_attr_t* attr) {
  const CellKey key = {attr->act_gate, attr->act_cand};
  const int64_t d = attr->d;
  const gru_t arrays = *step;
  // Narrower than other loops, as it holds every activation for every gate.
  ForEachSpan<T, 2, kHeavy>(d, [&](auto span) JITKERN_BODY {
    const auto load = [&](const void* array, int place = 0) JITKERN_BODY {
      return span.Load(Run<T>(array, 0, place, d));
    };
    T* hidden = static_cast<T*>(arrays.ht);
    if constexpr (kType == kGRUH1) {
      span.Store(hidden, math::GruFirstOutput(
                             key, load(arrays.gates, math::kUpdateGate),
                             load(arrays.gates, math::kStateGate)));
    } else if constexpr (kType == kGRUHtPart1) {
      span.Store(hidden,
                 math::GruReset(key, load(arrays.gates, math::kResetGate),
                                load(arrays.ht_1)));
    } else {
      span.Store(hidden,
                 math::GruOutput(key, load(arrays.gates, math::kUpdateGate),
                                 load(arrays.gates, math::kStateGate),
                                 load(arrays.ht_1)));
    }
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
