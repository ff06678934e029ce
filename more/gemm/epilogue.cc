#include "jit/math/epilogue.h"
#include "more/exports.h"
#include "more/simd/loops.h"

namespace jitkern::more {

void JITKERN_ISA::RunEpilogue(const EpilogueKind& kind,
                              const EpilogueArgs& args) {
  for (int64_t row = 0; row < args.rows; ++row) {
    ForEachSpan<float, 2, kHeavy>(args.columns, [&](auto span) JITKERN_BODY {
      const auto load = [&](auto matrix, auto ld) JITKERN_BODY {
        return span.Load(args.*matrix + row * args.*ld);
      };
      span.Store(args.c + row * args.ldc, math::Epilogue(kind, load));
    });
  }
}

}  // namespace jitkern::more
