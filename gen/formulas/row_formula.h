// A row formula says what a kernel does to each row. It is all that a graph
// needs to fuse the kernel, and all that the generator needs to emit it.
#ifndef JITKERN_GEN_FORMULAS_ROW_FORMULA_H_
#define JITKERN_GEN_FORMULAS_ROW_FORMULA_H_

#include <type_traits>

#include "gen/ir/builder.h"
#include "jitkern/kernel_types.h"

namespace jitkern::gen {

// `eps` is the kernel's parameter of that name, if it has one. Inputs named
// scale and bias are optional, with one value for each column, and the caller
// applies them to the result.
using RowFormula = Value (*)(Value x, Value eps);

// Specialised beside each formula.
template <KernelType>
inline constexpr RowFormula kRowFormula = nullptr;

// By types, since under UBSan GCC compares no function's address with null.
template <KernelType kType>
constexpr bool kHasRowFormula =
    !std::is_same_v<std::integral_constant<RowFormula, kRowFormula<kType>>,
                    std::integral_constant<RowFormula, nullptr>>;

// Null if the kernel has none.
RowFormula RowFormulaOf(KernelType type);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_FORMULAS_ROW_FORMULA_H_
