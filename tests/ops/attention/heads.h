// Arrays of heads in random layouts, against guard pages.
#ifndef JITKERN_TESTS_OPS_ATTENTION_HEADS_H_
#define JITKERN_TESTS_OPS_ATTENTION_HEADS_H_

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <random>
#include <vector>

#include "jitkern/attention.h"
#include "tests/support/dice.h"
#include "tests/support/guarded.h"

namespace jitkern::test {

// One row of an array of heads.
struct Row {
  int64_t batch;
  int64_t token;
  int64_t head;
};

// The axes lie in any order, with gaps, and forwards or backwards. All that is
// not set is NaN.
class Heads {
 public:
  // With `may_repeat`, an axis may have a stride of 0.
  Heads(Dice& dice, DType type, Row counts, int64_t size,
        bool may_repeat = false);

  template <class T = void>
  T* data() const {
    return reinterpret_cast<T*>(bytes_->data() + first_ * ElementBytes(type_));
  }
  const HeadStrides& strides() const { return strides_; }
  // The same, or no strides at all if the layout is the default one.
  HeadStrides given() const { return is_default_ ? HeadStrides() : strides_; }

  double Get(Row row, int64_t i) const;
  void ForEachRow(const std::function<void(Row)>& visit) const;
  void Fill(const std::function<double(Row, int64_t i)>& value);
  // All the bytes, with those of the gaps.
  std::vector<std::byte> Bytes() const;
  // Makes the rows NaN again. False if a gap has been written.
  bool Reset();

 private:
  int64_t Offset(Row row) const;

  DType type_;
  Row counts_;
  int64_t size_;
  bool is_default_;
  HeadStrides strides_;
  int64_t first_ = 0;
  std::optional<GuardedBytes> bytes_;
};

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_OPS_ATTENTION_HEADS_H_
