#include "tests/ops/attention/heads.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "jit/base/narrow_float.h"

namespace jitkern::test {

Heads::Heads(Dice& dice, DType type, Row counts, int64_t size, bool may_repeat)
    : type_(type), counts_(counts), size_(size), is_default_(dice.OneIn(3)) {
  std::pair<int64_t*, int64_t> axes[] = {{&strides_.head, counts.head},
                                         {&strides_.token, counts.token},
                                         {&strides_.batch, counts.batch}};
  if (!is_default_) std::swap(axes[0], axes[dice.Between(0, 2)]);
  int64_t span = size;
  for (const auto& [stride, count] : axes) {
    *stride = span;
    if (!is_default_) {
      *stride += dice.Between(0, 3);
      if (dice.OneIn(8)) *stride = -*stride;
      if (may_repeat && dice.OneIn(3)) *stride = 0;
    }
    span += (count - 1) * std::abs(*stride);
    first_ -= (count - 1) * std::min<int64_t>(*stride, 0);
  }
  if (counts.token == 0 || size == 0) span = first_ = 0;
  bytes_.emplace(span * ElementBytes(type),
                 dice.OneIn(3) ? Guard::kBefore : Guard::kAfter);
}

int64_t Heads::Offset(Row row) const {
  return row.batch * strides_.batch + row.token * strides_.token +
         row.head * strides_.head;
}

double Heads::Get(Row row, int64_t i) const {
  return ElementAt(data(), type_, Offset(row) + i);
}

void Heads::ForEachRow(const std::function<void(Row)>& visit) const {
  for (int64_t batch = 0; batch < counts_.batch && size_ > 0; ++batch) {
    for (int64_t token = 0; token < counts_.token; ++token) {
      for (int64_t head = 0; head < counts_.head; ++head) {
        visit({batch, token, head});
      }
    }
  }
}

void Heads::Fill(const std::function<double(Row, int64_t)>& value) {
  ForEachRow([&](Row row) {
    for (int64_t i = 0; i < size_; ++i) {
      NarrowElement(value(row, i), data(), type_, Offset(row) + i);
    }
  });
}

std::vector<std::byte> Heads::Bytes() const {
  return {bytes_->data(), bytes_->data() + bytes_->size()};
}

bool Heads::Reset() {
  const int bytes = ElementBytes(type_);
  ForEachRow([&](Row row) {
    std::memset(data<char>() + Offset(row) * bytes, 0xff, size_ * bytes);
  });
  return Bytes() == std::vector(bytes_->size(), std::byte{0xff});
}

}  // namespace jitkern::test
