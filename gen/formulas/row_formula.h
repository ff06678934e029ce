// A row formula says what a kernel does to each row. It is all that a graph
// needs to fuse the kernel, and all that the generator needs to emit it.
#ifndef JITKERN_GEN_FORMULAS_ROW_FORMULA_H_
#define JITKERN_GEN_FORMULAS_ROW_FORMULA_H_

#include "gen/ir/builder.h"
#include "jitkern/kernel_types.h"

namespace jitkern::gen {

// `parameter` is the kernel's float parameter, such as eps, if it has one. Any
// inputs after `x` are an optional scale and bias for each column, which the
// caller applies to the result.
using RowFormula = Value (*)(Value x, Value parameter);

// Specialised beside each formula.
template <KernelType>
inline constexpr RowFormula kRowFormula = nullptr;

// Null if the kernel has none.
RowFormula RowFormulaOf(KernelType type);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_FORMULAS_ROW_FORMULA_H_
