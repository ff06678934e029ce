// Payne and Hanek's reduction of an angle of any size.
//
// x / pi is a sum of x times each word of 1 / pi. The early words give even
// integers and the late ones are too small to matter, so five of them suffice.
#ifndef JITKERN_JIT_MATH_HALF_TURNS_H_
#define JITKERN_JIT_MATH_HALF_TURNS_H_

#include <array>
#include <cmath>
#include <iterator>
#include <utility>

#include "jit/math/coefficients.h"
#include "jit/math/exp.h"
#include "jit/math/rounding.h"

namespace jitkern::math {

// A number of half turns, of which only the fraction and the parity are kept.
// Where a term cancels the fraction, their sum is exact. So a result near 0
// keeps its relative accuracy.
template <class V>
struct HalfTurns {
  void Add(V term) {
    AddFraction(TakeWhole(term));
    fraction = TakeWhole(fraction);
  }

  // The same, for a term that is too large for Rounded.
  void AddLarge(V term) { Add(Fnma(Round(term * 0.5), 2.0, term)); }

  void AddFraction(V term) {
    const V sum = fraction + term;
    const V taken = sum - fraction;
    lost = lost + ((fraction - (sum - taken)) + (term - taken));
    fraction = sum;
  }

  // Moves the nearest integer to the parity, and returns the rest.
  V TakeWhole(V x) {
    const Rounded<V> whole(x, 1.0, 0);
    parity = Xor(parity, whole.bits);
    return x - whole.value;
  }

  V fraction;
  V lost;    // to the rounding of `fraction`
  V parity;  // in the lowest bit
};

// The words that matter for x, and x in units of the first of them.
template <class V>
struct InversePiWindow {
  static constexpr int kWords = 5;

  // Each lane finds its own words, by halving the distance that is left to
  // skip.
  explicit InversePiWindow(V x)
      : word_bits(kInversePiDigitBits * (IsDouble(x) ? 2 : 1)), scaled(x) {
    for (size_t i = 0; i < words.size(); ++i) words[i] = Word(i);
    for (int skip = IsDouble(x) ? kLongestSkip : 4; skip > 0; skip /= 2) {
      const V bound = std::ldexp(2.0, MantissaBits(x) + skip * word_bits);
      for (int i = 0; i < kWords + skip - 1; ++i) {
        words[i] = IfLess(scaled, bound, words[i], words[i + skip]);
      }
      scaled = IfLess(scaled, bound, scaled,
                      scaled * std::ldexp(1.0, -skip * word_bits));
    }
  }

  // What word i is multiplied by.
  V Factor(int i) const {
    return scaled * std::ldexp(1.0, -(i + 1) * word_bits);
  }

  double Word(size_t index) const {
    const size_t digits = word_bits / kInversePiDigitBits;
    double word = 0;
    for (size_t i = index * digits; i < (index + 1) * digits; ++i) {
      word = std::ldexp(word, kInversePiDigitBits);
      if (i < std::size(kInversePiDigits)) word += kInversePiDigits[i];
    }
    return word;
  }

  static constexpr int kLongestSkip = 16;

  int word_bits;
  V scaled;
  std::array<V, kWords + 2 * kLongestSkip - 1> words;
};

// x / pi + phase, for x >= 0.
template <class V>
HalfTurns<V> ToHalfTurns(V x, double phase) {
  const InversePiWindow<V> window(x);
  HalfTurns<V> turns = {phase, 0.0, 0.0};
  for (int i = 0; i < window.kWords; ++i) {
    const V factor = window.Factor(i);
    const V high = factor * window.words[i];
    const V low = Fms(factor, window.words[i], high);
    if (i < 2) {
      turns.AddLarge(high);
      turns.Add(low);
    } else if (i == 2) {
      turns.Add(high);
      turns.AddFraction(std::exchange(turns.lost, 0.0));
      turns.AddFraction(low);
    } else {
      turns.AddFraction(high);
      turns.lost = turns.lost + low;
    }
  }
  return turns;
}

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_HALF_TURNS_H_
