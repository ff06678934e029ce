// LSTM and GRU cells. The key holds all that their attribute does.
#ifndef JITKERN_GEN_KERNELS_RNN_H_
#define JITKERN_GEN_KERNELS_RNN_H_

#include "gen/kernels/emitter.h"
#include "jit/math/cells.h"

namespace jitkern::gen {
namespace {

// The arrays that the members of a step point to.
template <class Step>
class StepArrays {
 public:
  StepArrays(Builder& b, Struct<Step> step, int64_t d)
      : b_(b.Columns(d)), step_(step), d_(d) {}

  // The `place`-th run of d values.
  Value Load(auto member, int place = 0) const {
    return b_.Load(Row(member), place * d_);
  }
  void Store(auto member, Value value) const { b_.Store(Row(member), value); }

 private:
  Stream Row(auto member) const {
    return {.base = b_.Field(step_, member), .column_stride = 1};
  }

  Builder& b_;
  Struct<Step> step_;
  int64_t d_;
};

void EmitLstm(AnyEmitter e, Struct<lstm_t> step) {
  const bool has_previous = e.key.type == kLSTMCtHt;
  e.Define([&](Builder& b) {
    const StepArrays arrays(b, step, e.key.width);
    const Value previous = has_previous ? arrays.Load(&lstm_t::ct_1) : 0;
    const math::LstmState<Value> next = math::LstmStep(
        e.key.cell, [&](int i) { return arrays.Load(&lstm_t::gates, i); },
        [&](int i) { return arrays.Load(&lstm_t::wp, i); },
        has_previous ? &previous : nullptr);
    arrays.Store(&lstm_t::ct, next.cell);
    arrays.Store(&lstm_t::ht, next.hidden);
  });
}

template <KernelType kType>
requires(kType == kLSTMCtHt ||
         kType == kLSTMC1H1) void Emit(Emitter<kType> e, Struct<lstm_t> step,
                                       Struct<lstm_attr_t> /*attr*/) {
  EmitLstm(e, step);
}

template <KernelType kType>
requires(kType == kGRUH1 || kType == kGRUHtPart1 ||
         kType == kGRUHtPart2) void Emit(Emitter<kType> e, Struct<gru_t> step,
                                         Struct<gru_attr_t> /*attr*/) {
  e.Define([&](Builder& b) {
    const StepArrays arrays(b, step, e.key.width);
    arrays.Store(
        &gru_t::ht,
        math::GruStep<kType>(
            e.key.cell, [&](int i) { return arrays.Load(&gru_t::gates, i); },
            [&] { return arrays.Load(&gru_t::ht_1); }));
  });
}

}  // namespace
}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_RNN_H_
