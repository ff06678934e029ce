// What follows the sums of a dense layer or a convolution.
#ifndef JITKERN_JIT_MATH_EPILOGUE_H_
#define JITKERN_JIT_MATH_EPILOGUE_H_

#include "jit/gemm/epilogue.h"
#include "jit/math/activations.h"

namespace jitkern::math {

template <class V>
JITKERN_INLINE V Activate(const Activation& activation, V x) {
  switch (activation.kind) {
    case Activation::kClip:
      return Clamp(x, activation.bounds.low, activation.bounds.high);
    case Activation::kLeakyRelu:
      return IfLess(x, 0.0, x * double{activation.slope}, x);
    case Activation::kHardSwish:
      return x * Clamp(Fma(x, 1.0 / 6, 0.5), 0, 1);
    case Activation::kKernel:
      break;
  }
  return Activate(activation.kernel, x);
}

// C = activation(sums + beta * C), or if it is gated, activation(gate) * (sums
// + beta * C). Each operation rounds. `load` takes the members of EpilogueArgs
// for a matrix and its leading dimension.
template <class Load>
JITKERN_INLINE auto Epilogue(const EpilogueKind& kind, Load load) {
  using Args = EpilogueArgs;
  auto x = load(&Args::sums, &Args::ld_sums);
  if (kind.beta != 0) x = x + double{kind.beta} * load(&Args::c, &Args::ldc);
  if (kind.residual == Residual::kBeforeActivation)
    x = x + load(&Args::residual, &Args::ldr);
  const auto activated = Activate(
      kind.activation, kind.gated ? load(&Args::gate, &Args::ld_sums) : x);
  x = kind.gated ? activated * x : activated;
  if (kind.residual == Residual::kAfterActivation)
    x = x + load(&Args::residual, &Args::ldr);
  return x;
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_EPILOGUE_H_
