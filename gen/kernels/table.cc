// The generators of the built-in kernels. They share one translation unit,
// since compiling Xbyak takes longer than they do.
#include <tuple>

#include "gen/formulas/norm.h"
#include "gen/formulas/softmax.h"
#include "gen/generate.h"
#include "gen/kernels/adam.h"
#include "gen/kernels/crf.h"
#include "gen/kernels/from_formula.h"
#include "gen/kernels/matmul.h"
#include "gen/kernels/max.h"
#include "gen/kernels/norm.h"
#include "gen/kernels/pool.h"
#include "gen/kernels/rnn.h"
#include "gen/kernels/rope.h"
#include "gen/kernels/rows.h"
#include "gen/kernels/softmax.h"
#include "gen/kernels/strided.h"
#include "gen/kernels/vector.h"

namespace jitkern::gen {

namespace {

// The arguments are the same for float and double.
template <template <class> class Tuple>
void EmitKernel(AnyEmitter e) {
  std::apply(
      [e](auto... arguments) {
        Emit(Emitter<Tuple<float>::kernel_type>{e}, arguments...);
      },
      kArguments<typename Tuple<float>::func_type>);
}

}  // namespace

MachineCode Generate(const Key& key, const Target& target) {
  Assembler a(target, key.precision);
#define JITKERN_EMIT(name) \
  if (key.type == k##name) EmitKernel<name##Tuple>({a, key});
  JITKERN_FOR_EACH_KERNEL(JITKERN_EMIT)
#undef JITKERN_EMIT
  return a.Finish();
}

}  // namespace jitkern::gen
