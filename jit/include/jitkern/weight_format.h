// The ways that model files store quantized weights.
#ifndef JITKERN_WEIGHT_FORMAT_H_
#define JITKERN_WEIGHT_FORMAT_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "jitkern/error.h"
#include "jitkern/version.h"

namespace jitkern {

enum class WeightFormat {
  kPlain,  // one element a weight, of a dtype that is given apart
  // GGUF's blocks.
  kQ4_0,
  kQ4_1,
  kQ5_0,
  kQ5_1,
  kQ8_0,
  kQ4_K,
  kQ5_K,
  kQ6_K,
  kIQ4_NL,
  kMXFP4,
  // The groups of ONNX's MatMulNBits, with codes of 4 or 8 bits.
  kGroups4,
  kGroups8,
  // More of GGUF's blocks.
  kIQ4_XS,
  kQ2_K,
  kQ3_K,
  // No file's. Pack rounds floats to it as to kQ8_0, with steps about half as
  // large again, and without VNNI it multiplies faster.
  kPairs8,
};

// The enumerator without its k: "Q4_0", "Plain".
JITKERN_API const char* to_string(WeightFormat format);

// The reverse, ignoring case, underscores and white space at the ends. Throws
// Error, with the list of formats, for any other name.
JITKERN_API WeightFormat ParseWeightFormat(const std::string& name);

struct BlockSize {
  int64_t weights;
  size_t bytes;
};

// Of one block in a GGUF file. Throws Error for a format that is not GGUF's.
JITKERN_API BlockSize BlockSizeOf(WeightFormat format);

}  // namespace jitkern

#endif  // JITKERN_WEIGHT_FORMAT_H_
