// Copies of views, which move bytes without a generated kernel.
#include "ops/copy.h"

#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <vector>

namespace jitkern::test {
namespace {

using Bytes = std::vector<std::byte>;

Bytes RandomBytes(int64_t count, std::mt19937& random) {
  Bytes bytes(count);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

// Both arrays end with their last element, so that a sanitizer sees an overrun.
void ExpectCopies(StridedCopy copy, std::mt19937& random) {
  int64_t from_bytes = copy.element_bytes;
  int64_t to_bytes = copy.element_bytes;
  for (const CopyLoop& loop : {copy.columns, copy.rows, copy.batches}) {
    from_bytes += (loop.count - 1) * loop.from_stride;
    to_bytes += (loop.count - 1) * loop.to_stride;
  }
  const Bytes from = RandomBytes(from_bytes, random);
  Bytes to = RandomBytes(to_bytes, random);
  Bytes expected = to;
  for (int64_t i = 0; i < copy.batches.count; ++i) {
    for (int64_t j = 0; j < copy.rows.count; ++j) {
      for (int64_t k = 0; k < copy.columns.count; ++k) {
        std::memcpy(
            &expected[i * copy.batches.to_stride + j * copy.rows.to_stride +
                      k * copy.columns.to_stride],
            &from[i * copy.batches.from_stride + j * copy.rows.from_stride +
                  k * copy.columns.from_stride],
            copy.element_bytes);
      }
    }
  }
  copy.from = from.data();
  copy.to = to.data();
  internal::Copy(copy);
  ASSERT_TRUE(to == expected) << copy.rows.count << " x " << copy.columns.count
                              << " of " << copy.element_bytes << " bytes, "
                              << copy.columns.from_stride << " apart";
}

TEST(Copy, MovesRowsFillsStepsAndTransposes) {
  std::mt19937 random(1);
  const int64_t counts[] = {1, 2, 3, 4, 5, 8, 9, 15, 17, 32, 41, 67, 131};
  for (const int64_t bytes : {1, 2, 4, 8}) {
    for (const int64_t rows : counts) {
      for (const int64_t columns : counts) {
        const auto gap = static_cast<int64_t>(random() % 3 == 0);
        const int64_t pitch = (columns + gap) * bytes;
        const auto check = [&](int64_t row_stride, int64_t column_stride) {
          ExpectCopies({.from = nullptr,
                        .to = nullptr,
                        .element_bytes = bytes,
                        .columns = {columns, column_stride * bytes, bytes},
                        .rows = {rows, row_stride * bytes, pitch},
                        .batches = {2, 3 * bytes, rows * pitch}},
                       random);
        };
        check(columns + 1, 1);
        check(1, 0);
        check(2 * columns, 2);
        check(1, rows);
        check(1, rows + 1);
      }
    }
  }
}

}  // namespace
}  // namespace jitkern::test
