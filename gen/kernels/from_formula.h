// Emits any kernel that has a row formula and no Emit() of its own.
#ifndef JITKERN_GEN_KERNELS_FROM_FORMULA_H_
#define JITKERN_GEN_KERNELS_FROM_FORMULA_H_

#include <optional>
#include <tuple>

#include "gen/formulas/row_formula.h"
#include "gen/kernels/emitter.h"
#include "gen/x86/entry.h"
#include "jit/base/parameters.h"

namespace jitkern::gen {
namespace {

// Calls `define` once for each way that the arrays may be null, with those that
// are not, and writes the branches between the functions that it records.
void DefineForEachAbsence(
    AnyEmitter e, std::optional<Array> scale, std::optional<Array> bias,
    const std::function<void(Builder&, std::optional<Array> scale,
                             std::optional<Array> bias)>& define) {
  const auto branch = [&e](std::optional<Array> array, auto emit) {
    if (!array) return emit(array);
    BranchOnPointer(e.a, *array, [&](bool is_null) {
      emit(is_null ? std::nullopt : array);
    });
  };
  branch(scale, [&](std::optional<Array> given_scale) {
    branch(bias, [&](std::optional<Array> given_bias) {
      e.Define([&](Builder& b) { define(b, given_scale, given_bias); });
    });
  });
}

Value ScaleAndShift(Value y, std::optional<Array> scale,
                    std::optional<Array> bias) {
  Builder& b = y.builder();
  const auto load = [&b](Array array) { return b.Load(b.Row(array)); };
  if (scale && bias) {
    const Value shift = load(*bias);
    return Fma(y, load(*scale), shift);
  }
  return scale ? y * load(*scale) : bias ? y + load(*bias) : y;
}

// Argument number kIndex, if there is one.
template <class T, int kIndex, class Tuple>
std::optional<T> IfDeclared(const Tuple& arguments) {
  if constexpr (kIndex == kNoParameter) {
    return std::nullopt;
  } else {
    return std::get<kIndex>(arguments);
  }
}

// The kernel takes its input and its output first. Then come `rows` and `n`,
// and perhaps `scale`, `bias` and `eps`, in any order.
template <KernelType kType, class... Rest>
void Emit(Emitter<kType> e, Array x, Array y, Rest... rest) {
  static_assert(kHasRowFormula<kType>, "this kernel has no generator");
  const std::tuple all(x, y, rest...);
  const Int rows = std::get<ParameterIndex(kType, "rows")>(all);
  const Int n = std::get<ParameterIndex(kType, "n")>(all);
  const auto eps = IfDeclared<Float, ParameterIndex(kType, "eps")>(all);
  DefineForEachAbsence(
      e, IfDeclared<Array, ParameterIndex(kType, "scale")>(all),
      IfDeclared<Array, ParameterIndex(kType, "bias")>(all),
      [&](Builder& b, std::optional<Array> scale, std::optional<Array> bias) {
        e.SetShape(b, rows, n);
        const Value row = b.Load(b.Matrix(x));
        const Value result = ScaleAndShift(
            kRowFormula<kType>(row, eps ? b.Read(*eps) : Value()), scale, bias);
        b.Store(b.Matrix(y), result);
      });
}

}  // namespace
}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_FROM_FORMULA_H_
