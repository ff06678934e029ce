// The generators of the built-in kernels, and what their definitions share.
#ifndef JITKERN_GEN_KERNELS_KERNELS_H_
#define JITKERN_GEN_KERNELS_KERNELS_H_

#include <functional>

#include "gen/ir/builder.h"
#include "gen/x86/assembler.h"
#include "jit/base/key.h"

namespace jitkern::gen {

// Each writes a whole function with the signature of its tuple.
#define JITKERN_DECLARE(name) void Emit##name(Assembler& a, const Key& key);
JITKERN_FOR_EACH_KERNEL(JITKERN_DECLARE)
#undef JITKERN_DECLARE

// Writes the function that `define` records.
void Define(Assembler& a, const std::function<void(Builder&)>& define);

// Writes a function of (x, res, n) that stores reduce(x).
void EmitReduction(Assembler& a, const Key& key, Value (*reduce)(Value));

// The key's width, or int argument `argument` if the key leaves it open.
inline Integer Width(Builder& b, const Key& key, int argument) {
  return key.width == Key::kAnyWidth ? b.Int(argument) : Integer(key.width);
}

// Makes the program one row of that width.
inline void SetLength(Builder& b, const Key& key, int argument) {
  b.Columns(Width(b, key, argument), /*at_least=*/Key::kWidestSpecialised);
}

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_KERNELS_H_
