// Seeded draws that are the same with every standard library.
#ifndef JITKERN_TESTS_SUPPORT_DICE_H_
#define JITKERN_TESTS_SUPPORT_DICE_H_

#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

namespace jitkern::test {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int64_t Between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % (high - low + 1));
  }
  bool OneIn(int count) { return Between(1, count) == 1; }
  // From -1 to 1.
  double Real() { return static_cast<double>(engine_()) * 0x1p-63 - 1; }
  std::vector<float> Floats(int64_t count, double scale = 1) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(Real() * scale);
    return values;
  }
  template <class T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[engine_() % choices.size()];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_SUPPORT_DICE_H_
