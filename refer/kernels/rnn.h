// Reference LSTM and GRU cells.
#ifndef JITKERN_REFER_KERNELS_RNN_H_
#define JITKERN_REFER_KERNELS_RNN_H_

#include <cstdint>

#include "refer/scalar.h"

namespace jitkern::refer {

// Element i of the `part`-th run of d values.
template <class T>
Wide<T> Element(const void* values, int64_t i, int part = 0, int64_t d = 0) {
  return static_cast<const T*>(values)[part * d + i];
}

template <class T>
void Lstm(const lstm_t& step, const lstm_attr_t& attr, bool has_previous) {
  for (int i = 0; i < attr.d; ++i) {
    const auto gate = [&](int part, Wide<T> cell, bool sees_cell) {
      Wide<T> sum = Element<T>(step.gates, i, part, attr.d);
      if (attr.use_peephole && sees_cell) {
        sum += Element<T>(step.wp, i, part - 1, attr.d) * cell;
      }
      return Activate(attr.act_gate, sum);
    };
    const Wide<T> previous = has_previous ? Element<T>(step.ct_1, i) : 0;
    Wide<T> cell = Activate(attr.act_cand, Element<T>(step.gates, i)) *
                   gate(1, previous, has_previous);
    if (has_previous) cell += previous * gate(2, previous, true);
    const Wide<T> hidden = Activate(attr.act_cell, cell) * gate(3, cell, true);
    static_cast<T*>(step.ct)[i] = cell;
    static_cast<T*>(step.ht)[i] = hidden;
  }
}

template <class T>
void LSTMCtHt(lstm_t* step, const lstm_attr_t* attr) {
  Lstm<T>(*step, *attr, /*has_previous=*/true);
}

template <class T>
void LSTMC1H1(lstm_t* step, const lstm_attr_t* attr) {
  Lstm<T>(*step, *attr, /*has_previous=*/false);
}

template <class T>
void Gru(const gru_t& step, const gru_attr_t& attr, bool has_previous) {
  for (int i = 0; i < attr.d; ++i) {
    const Wide<T> update = Activate(attr.act_gate, Element<T>(step.gates, i));
    Wide<T> hidden =
        update * Activate(attr.act_cand, Element<T>(step.gates, i, 2, attr.d));
    if (has_previous) hidden += (1 - update) * Element<T>(step.ht_1, i);
    static_cast<T*>(step.ht)[i] = hidden;
  }
}

template <class T>
void GRUH1(gru_t* step, const gru_attr_t* attr) {
  Gru<T>(*step, *attr, /*has_previous=*/false);
}

template <class T>
void GRUHtPart1(gru_t* step, const gru_attr_t* attr) {
  for (int i = 0; i < attr->d; ++i) {
    const Wide<T> reset =
        Activate(attr->act_gate, Element<T>(step->gates, i, 1, attr->d));
    static_cast<T*>(step->ht)[i] = reset * Element<T>(step->ht_1, i);
  }
}

template <class T>
void GRUHtPart2(gru_t* step, const gru_attr_t* attr) {
  Gru<T>(*step, *attr, /*has_previous=*/true);
}

}  // namespace jitkern::refer

#endif  // JITKERN_REFER_KERNELS_RNN_H_
