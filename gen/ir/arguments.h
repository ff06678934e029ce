// The arguments of a generated function, derived from its C++ type. A function
// that emits it takes one of these for each parameter, under the same name:
//
//   void(const float* x, int* index, int n)  ->  (Array x, Array index, Int n)
#ifndef JITKERN_GEN_IR_ARGUMENTS_H_
#define JITKERN_GEN_IR_ARGUMENTS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <type_traits>

#include "jit/ir/argument.h"
#include "jitkern/tensor.h"

namespace jitkern::gen {

struct Int : ir::Argument {};  // an int or an int64_t
struct Float : ir::Argument {};

// A pointer to numbers.
struct Array : ir::Argument {
  std::optional<DType> type;  // set for integers; else it is the program's
};

// A pointer to a struct.
template <class T>
struct Struct : ir::Argument {};

template <class T, class Member>
int64_t OffsetOf(Member T::*member) {
  const T object = {};
  return reinterpret_cast<const char*>(&(object.*member)) -
         reinterpret_cast<const char*>(&object);
}

// What stands for a parameter of type T, which comes after those of `place`.
// Moves `place` past it.
template <class T>
constexpr auto NextArgument(ir::Argument& place) {
  using Kind = ir::Argument::Kind;
  using Pointee = std::remove_cv_t<std::remove_pointer_t<T>>;
  constexpr bool kIsFloat = std::is_same_v<T, float>;
  ir::Argument own = place;
  own.kind = kIsFloat                 ? Kind::kFloat
             : std::is_same_v<T, int> ? Kind::kInt32
                                      : Kind::kInt64;
  ++(kIsFloat ? place.floats_before : place.integers_before);
  if constexpr (kIsFloat) {
    return Float{own};
  } else if constexpr (std::is_integral_v<T>) {
    return Int{own};
  } else if constexpr (std::is_class_v<Pointee>) {
    return Struct<Pointee>{own};
  } else if constexpr (std::is_floating_point_v<Pointee>) {
    return Array{own, std::nullopt};
  } else {
    static_assert(std::is_same_v<Pointee, int32_t> ||
                  std::is_same_v<Pointee, int64_t>);
    return Array{own, sizeof(Pointee) == 4 ? DType::kI32 : DType::kI64};
  }
}

template <class... Parameters>
constexpr auto ArgumentsOf(void (*)(Parameters...)) {
  ir::Argument place;
  // Braces evaluate from left to right.
  return std::tuple<decltype(NextArgument<Parameters>(place))...>{
      NextArgument<Parameters>(place)...};
}

// A tuple of the arguments of `Function`, a function pointer.
template <class Function>
inline constexpr auto kArguments = ArgumentsOf(Function());

// The argument of a function that takes nothing else.
template <class T>
inline constexpr auto kOnlyArgument = std::get<0>(kArguments<void (*)(T)>);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_IR_ARGUMENTS_H_
