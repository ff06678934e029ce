// How the library words and throws its errors.
#ifndef JITKERN_JIT_BASE_ERROR_H_
#define JITKERN_JIT_BASE_ERROR_H_

#include <cstdint>
#include <initializer_list>

#include "jit/base/text.h"
#include "jitkern/kernels.h"
#include "jitkern/tensor.h"

namespace jitkern {

// Throws an Error with this message.
[[noreturn, gnu::cold]] void Fail(std::initializer_list<Piece> message);

// A built-in kernel as messages spell it: "VMul".
const char* KernelName(KernelType type);

// Throws unless `value`, the `field` of `owner`, is from `low` to `high`.
void CheckRange(const char* owner, std::string_view field, int64_t value,
                int64_t low, int64_t high);

// For an enumeration that counts from 0 to `last`.
template <class Enum>
void CheckEnum(const char* owner, const char* field, Enum value, Enum last) {
  CheckRange(owner, field, static_cast<int>(value), 0, static_cast<int>(last));
}

inline void CheckSize(const char* owner, const char* field, int64_t value) {
  if (value < 0) Fail({owner, ": ", field, " = ", value, " is negative"});
}

inline void CheckNotNull(const char* owner, const char* field,
                         const void* data) {
  if (data == nullptr) Fail({owner, ": ", field, " is null"});
}

// Throws unless `data` is given just where the description has such a field.
void CheckOptional(const char* owner, const char* field, bool described,
                   const void* data);

struct ByteRange {
  bool operator==(const ByteRange&) const = default;

  uintptr_t begin() const { return reinterpret_cast<uintptr_t>(data); }
  bool Overlaps(const ByteRange& other) const {
    const uint64_t places = static_cast<uint64_t>(bytes) + other.bytes - 1;
    return begin() - other.begin() + bytes - 1 < places && bytes != 0 &&
           other.bytes != 0;
  }

  const void* data;
  int64_t bytes;
};

// Throws if the two have a byte in common.
void CheckApart(const char* owner, const char* field, ByteRange own,
                const char* other_field, ByteRange other);

// Of a dense array; -1 if an extent is negative, or they overflow 64 bits.
inline int64_t ArrayBytes(const Shape& extents, int element_bytes) {
  const int64_t elements = extents.elements();
  int64_t bytes = 0;
  return elements < 0 || __builtin_mul_overflow(elements, element_bytes, &bytes)
             ? -1
             : bytes;
}

inline ByteRange BytesOf(const ConstTensor& tensor) {
  return {tensor.data(),
          ArrayBytes(tensor.shape(), ElementBytes(tensor.dtype()))};
}

// Throws unless an array of these extents, named by `fields`, can be addressed.
void CheckBytes(const char* owner, const char* fields, const Shape& extents,
                int element_bytes);

// Throws for the first of `count` indices that is outside [0, height).
void CheckIndices(KernelType kernel, const int64_t* indices, int64_t count,
                  int64_t height);

}  // namespace jitkern

#endif  // JITKERN_JIT_BASE_ERROR_H_
