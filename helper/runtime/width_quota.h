#ifndef JITKERN_HELPER_RUNTIME_WIDTH_QUOTA_H_
#define JITKERN_HELPER_RUNTIME_WIDTH_QUOTA_H_

#include <bit>
#include <cstdint>
#include <iterator>
#include <type_traits>

#include "helper/runtime/keys.h"
#include "jit/base/key.h"

namespace jitkern {

// Keeps a caller whose lengths keep changing, as a decoder's do, from spending
// the code budget on kernels that run once. Short widths and round ones always
// get code of their own. Of the others, only the first few between two powers
// of two do.
class WidthQuota {
 public:
  // The key of the kernel that is to serve `key`, which is new.
  Key Admit(Key key) {
    if (key.width <= Key::kWidestUnshared || key.width % kRoundWidth == 0 ||
        !IsLookedUpBySize(key.type) || !TakesAnyWidth(key.type)) {
      return key;
    }
    uint8_t& count = counts_[key.type][key.precision == Precision::kDouble]
                            [std::bit_width(static_cast<uint64_t>(key.width))];
    if (count == kPerOctave) {
      key.width = Key::kAnyShortWidth;
    } else {
      ++count;
    }
    return key;
  }

 private:
  static constexpr int kRoundWidth = 128;
  static constexpr int kPerOctave = 8;
  static constexpr int kOctaves =
      std::bit_width(uint64_t{Key::kWidestSpecialised}) + 1;

  static bool IsLookedUpBySize(KernelType type) {
#define JITKERN_CASE(name, attr, parameters) \
  if (type == k##name) return std::is_integral_v<attr>;
    JITKERN_KERNELS(JITKERN_CASE)
#undef JITKERN_CASE
    return false;
  }

  uint8_t counts_[1 + std::size(kBuiltInKernels)][2][kOctaves] = {};
};

}  // namespace jitkern

#endif  // JITKERN_HELPER_RUNTIME_WIDTH_QUOTA_H_
