// LSTM and GRU cells, for one element of the state.
#ifndef JITKERN_JIT_MATH_CELLS_H_
#define JITKERN_JIT_MATH_CELLS_H_

#include "jit/base/key.h"
#include "jit/math/activations.h"

namespace jitkern::math {

// Tanh for a gate, or the sigmoid for a value. Few cells have these, so all
// share this code.
template <class V>
[[gnu::noinline]] V ActivateUnusually(KernelType type, V x) {
  return type == kVSigmoid ? Sigmoid(x) : Tanh(x);
}

// Activate(), without the cases that no cell may have.
template <KernelType kUsual, class V>
JITKERN_INLINE V ActivateInCell(KernelType type, V x) {
  if (type == kUsual) [[likely]] {
    return Activate(kUsual, x);
  }
  if (type == kVRelu) return Relu(x);
  if (type != kVSigmoid && type != kVTanh) return x;
  if constexpr (requires { V::kParts; }) {
    // Only a single register is passed without going through memory.
    return V::Gather([&](int i) __attribute__((always_inline)) {
      return ActivateUnusually(type, x.Part(i));
    });
  } else {
    return ActivateUnusually(type, x);
  }
}

// act(x) * gate(g). They could share one division, but the products of their
// numerators and denominators would lose results below about 1e-29.
template <class V>
JITKERN_INLINE V Gated(KernelType act, V x, KernelType gate, V g) {
  const V opening = ActivateInCell<kVSigmoid>(gate, g);
  return ActivateInCell<kVTanh>(act, x) * opening;
}

// The places of the gates in lstm_t::gates; in wp each is one lower.
enum LstmGate { kCandidate, kInputGate, kForgetGate, kOutputGate };

template <class V>
struct LstmState {
  V cell;
  V hidden;
};

// `gate` and `peephole` load by place. `previous` is null in the first step.
template <class V, class LoadGate, class LoadPeephole>
JITKERN_INLINE LstmState<V> LstmStep(const CellKey& key, LoadGate gate,
                                     LoadPeephole peephole, const V* previous) {
  V input = gate(kInputGate);
  if (key.peephole && previous != nullptr) {
    input = Fma(peephole(kInputGate - 1), *previous, input);
  }
  V cell = Gated(key.cand, gate(kCandidate), key.gate, input);
  if (previous != nullptr) {
    V forget = gate(kForgetGate);
    if (key.peephole)
      forget = Fma(peephole(kForgetGate - 1), *previous, forget);
    cell = Fma(ActivateInCell<kVSigmoid>(key.gate, forget), *previous, cell);
  }
  V output = gate(kOutputGate);
  if (key.peephole) output = Fma(peephole(kOutputGate - 1), cell, output);
  return {cell, Gated(key.cell, cell, key.gate, output)};
}

// The places of the gates in gru_t::gates.
enum GruGate { kUpdateGate, kResetGate, kStateGate };

// The new ht of kGRUH1, kGRUHtPart1 or kGRUHtPart2. `gate` loads by place.
template <KernelType kType, class LoadGate, class LoadPrevious>
JITKERN_INLINE auto GruStep(const CellKey& key, LoadGate gate,
                            LoadPrevious load_previous) {
  if constexpr (kType == kGRUHtPart1) {
    const auto previous = load_previous();
    return ActivateInCell<kVSigmoid>(key.gate, gate(kResetGate)) * previous;
  } else if constexpr (kType == kGRUH1) {
    const auto state = gate(kStateGate);
    return Gated(key.cand, state, key.gate, gate(kUpdateGate));
  } else {
    const auto previous = load_previous();
    const auto state = gate(kStateGate);
    const auto u = ActivateInCell<kVSigmoid>(key.gate, gate(kUpdateGate));
    return Fma(u, ActivateInCell<kVTanh>(key.cand, state),
               (1.0 - u) * previous);
  }
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_CELLS_H_
