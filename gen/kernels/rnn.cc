// LSTM and GRU cells. Each takes (step, attr), and needs only the first.
#include <cstddef>

#include "gen/kernels/kernels.h"
#include "jit/math/cells.h"

namespace jitkern::gen {
namespace {

// The arrays that the fields of a step point to.
class StepArrays {
 public:
  StepArrays(Builder& b, int64_t d) : b_(b.Columns(d)), d_(d) {}

  // The `place`-th run of d values.
  Value Load(size_t field, int place = 0) const {
    return b_.Load(Array(field), place * d_);
  }
  void Store(size_t field, Value value) const { b_.Store(Array(field), value); }

 private:
  Stream Array(size_t field) const {
    return b_.Row(b_.Field(b_.Pointer(0), field));
  }

  Builder& b_;
  int64_t d_;
};

void EmitLstm(Assembler& a, const Key& key, bool has_previous) {
  Define(a, [&](Builder& b) {
    const StepArrays step(b, key.width);
    const Value previous = has_previous ? step.Load(offsetof(lstm_t, ct_1)) : 0;
    const auto [cell, hidden] = math::LstmStep(
        key.cell, [&](int i) { return step.Load(offsetof(lstm_t, gates), i); },
        [&](int i) { return step.Load(offsetof(lstm_t, wp), i); },
        has_previous ? &previous : nullptr);
    step.Store(offsetof(lstm_t, ct), cell);
    step.Store(offsetof(lstm_t, ht), hidden);
  });
}

// `formula` gets a loader of gates, and one of the previous state.
template <class Formula>
void EmitGru(Assembler& a, const Key& key, Formula formula) {
  Define(a, [&](Builder& b) {
    const StepArrays step(b, key.width);
    step.Store(
        offsetof(gru_t, ht),
        formula([&](int i) { return step.Load(offsetof(gru_t, gates), i); },
                [&] { return step.Load(offsetof(gru_t, ht_1)); }));
  });
}

}  // namespace

void EmitLSTMCtHt(Assembler& a, const Key& key) {
  EmitLstm(a, key, /*has_previous=*/true);
}

void EmitLSTMC1H1(Assembler& a, const Key& key) {
  EmitLstm(a, key, /*has_previous=*/false);
}

void EmitGRUH1(Assembler& a, const Key& key) {
  EmitGru(a, key, [&](auto gate, auto /*previous*/) {
    return math::GruFirstOutput(key.cell, gate(math::kUpdateGate),
                                gate(math::kStateGate));
  });
}

void EmitGRUHtPart1(Assembler& a, const Key& key) {
  EmitGru(a, key, [&](auto gate, auto previous) {
    return math::GruReset(key.cell, gate(math::kResetGate), previous());
  });
}

void EmitGRUHtPart2(Assembler& a, const Key& key) {
  EmitGru(a, key, [&](auto gate, auto previous) {
    return math::GruOutput(key.cell, gate(math::kUpdateGate),
                           gate(math::kStateGate), previous());
  });
}

}  // namespace jitkern::gen
