// Normalisations along a row, for built-in kernels and for users' graphs.
#ifndef JITKERN_GEN_FORMULAS_NORM_H_
#define JITKERN_GEN_FORMULAS_NORM_H_

#include "gen/ir/builder.h"

namespace jitkern::gen {

struct Normalised {
  Value value;  // (x - mean) / sqrt(variance + eps)
  Value mean;
  Value variance;
};

Normalised NormaliseRow(Value x, Value eps);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_FORMULAS_NORM_H_
