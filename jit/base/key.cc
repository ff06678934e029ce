#include "jit/base/key.h"

#include "jit/base/error.h"

namespace jitkern {

std::string Describe(const Key& key) {
  std::string name =
      Concat(KernelName(key.type),
             key.precision == Precision::kFloat ? "_f32_" : "_f64_");
  if (key.type == kMatMul) {
    return Concat(name, key.m, "x", key.width, "x", key.k,
                  key.packed ? "_packed" : "");
  }
  name += key.has_width()                   ? Concat(key.width)
          : key.width == Key::kAnyLongWidth ? "any"
                                            : "short";
  if (key.pool != kNonePoolType) name += Concat("_", to_string(key.pool) + 1);
  for (const KernelType act : {key.cell.gate, key.cell.cand, key.cell.cell}) {
    if (act != kNone) name += Concat("_", KernelName(act));
  }
  return key.cell.peephole ? name + "_peephole" : name;
}

}  // namespace jitkern
