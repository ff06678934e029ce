#include "gen/formulas/row_formula.h"

#include "gen/formulas/norm.h"
#include "gen/formulas/softmax.h"
#include "jit/base/kernel_list.h"

namespace jitkern::gen {

RowFormula RowFormulaOf(KernelType type) {
#define JITKERN_CASE(name) \
  if (type == k##name) return kRowFormula<k##name>;
  JITKERN_FOR_EACH_KERNEL(JITKERN_CASE)
#undef JITKERN_CASE
  return nullptr;
}

}  // namespace jitkern::gen
