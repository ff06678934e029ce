// How the library words and throws its errors.
#ifndef JITKERN_JIT_BASE_ERROR_H_
#define JITKERN_JIT_BASE_ERROR_H_

#include <cstdint>
#include <initializer_list>

#include "jit/base/text.h"
#include "jitkern/kernels.h"

namespace jitkern {

// Throws an Error with this message.
[[noreturn, gnu::cold]] void Fail(std::initializer_list<Piece> message);

// A built-in kernel as messages spell it: "VMul".
const char* KernelName(KernelType type);

// Throws unless `value`, the `field` of `owner`, is zero or more.
void CheckSize(const char* owner, const char* field, int64_t value);

// Throws unless an array of these extents, named by `fields`, can be addressed.
void CheckBytes(const char* owner, const char* fields,
                std::initializer_list<int64_t> extents, int element_bytes);

// Throws for the first of `count` indices that is outside [0, height).
void CheckIndices(KernelType kernel, const int64_t* indices, int64_t count,
                  int64_t height);

}  // namespace jitkern

#endif  // JITKERN_JIT_BASE_ERROR_H_
