// Each kernel is an overload of Emit(), which writes a whole function. After
// the kernel's Emitter it takes that function's arguments, by name:
//
//   void Emit(Emitter<kVCopy> e, Array x, Array y, Int n)
#ifndef JITKERN_GEN_KERNELS_EMITTER_H_
#define JITKERN_GEN_KERNELS_EMITTER_H_

#include <functional>

#include "gen/ir/arguments.h"
#include "gen/ir/builder.h"
#include "gen/loops/skeletons.h"
#include "gen/x86/assembler.h"
#include "jit/base/key.h"

namespace jitkern::gen {

struct AnyEmitter {
  // Writes the function that `define` records.
  void Define(const std::function<void(Builder&)>& define) const {
    Builder builder(a.target().isa, a.precision());
    define(builder);
    EmitProgram(a, builder.program());
  }

  // The key's width, or `n` if the key leaves it open.
  Integer Width(Builder& b, Int n) const {
    return key.has_width() ? Integer(key.width) : b.Read(n);
  }

  // Gives the program that many columns.
  void SetLength(Builder& b, Int n) const {
    b.Columns(Width(b, n), key.min_width(), key.max_width());
  }

  // Makes it `rows` rows of that width.
  void SetShape(Builder& b, Int rows, Int n) const {
    b.Rows(b.Read(rows));
    SetLength(b, n);
  }

  Assembler& a;
  const Key& key;
};

template <KernelType>
struct Emitter : AnyEmitter {};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_KERNELS_EMITTER_H_
