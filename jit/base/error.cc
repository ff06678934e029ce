#include "jit/base/error.h"

#include "jit/base/kernel_list.h"

namespace jitkern {

void Fail(std::initializer_list<Piece> message) { throw Error(Join(message)); }

const char* KernelName(KernelType type) { return BuiltInName(type) + 1; }

void CheckRange(const char* owner, std::string_view field, int64_t value,
                int64_t low, int64_t high) {
  if (value >= low && value <= high) return;
  Fail({owner, ": ", field, " = ", value, " is not from ", low, " to ", high});
}

void CheckOptional(const char* owner, const char* field, bool described,
                   const void* data) {
  if (described == (data != nullptr)) return;
  Fail({owner, ": ", field,
        described ? " is null, but the description has one"
                  : " is given, but the description has none"});
}

void CheckApart(const char* owner, const char* field, ByteRange own,
                const char* other_field, ByteRange other) {
  if (own.Overlaps(other))
    Fail({owner, ": ", field, " overlaps ", other_field});
}

void CheckBytes(const char* owner, const char* fields, const Shape& extents,
                int element_bytes) {
  if (ArrayBytes(extents, element_bytes) >= 0) return;
  std::string sizes;
  for (const int64_t extent : extents) AddToList(sizes, Concat(extent), " x ");
  Fail(
      {owner, ": ", fields, " = ", sizes, " overflows a 64-bit size in bytes"});
}

void CheckIndices(KernelType kernel, const int64_t* indices, int64_t count,
                  int64_t height) {
  for (int64_t i = 0; i < count; ++i) {
    if (indices[i] >= 0 && indices[i] < height) continue;
    const bool is_sgd = kernel == kSgd;
    Fail({KernelName(kernel), is_sgd ? ": rows[" : ": idx[", i,
          "] = ", indices[i], " is outside the table, whose ",
          is_sgd ? "param_height" : "table_height", " is ", height});
  }
}

}  // namespace jitkern
