// Buffers of more than 2^31 elements: no offset may be cut to 32 bits.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "jitkern/kernels.h"
#include "tests/helper/process/fixture.h"
#include "tests/support/child.h"

namespace jitkern::test {
namespace {

constexpr int64_t kRing = 1 << 20;  // elements
constexpr int64_t kSize = (int64_t{1} << 31) + kRing;
constexpr int kWidth = 1024;
constexpr int kRows = kSize / kWidth;

// 8 GiB of addresses over 12 MiB of memory: one ring of pages, mapped again and
// again, and then an end of its own, which a wrapped offset misses.
class Offsets : public Process {
 protected:
  void Map() {
    constexpr size_t kRingBytes = kRing * sizeof(float);
    x_ = static_cast<float*>(mmap(nullptr, kSize * sizeof(float), PROT_NONE,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_NE(x_, MAP_FAILED);
    const int memory = memfd_create("ring", 0);
    ASSERT_EQ(ftruncate(memory, 3 * kRingBytes), 0);
    for (int64_t at = 0; at < kSize; at += kRing) {
      const int64_t part = std::max<int64_t>(0, 3 - (kSize - at) / kRing);
      ASSERT_NE(mmap(x_ + at, kRingBytes, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_FIXED | MAP_POPULATE, memory,
                     part * kRingBytes),
                MAP_FAILED);
    }
  }

  // Runs `body` on zeros that end in a row of threes. The scalar reference
  // would take minutes.
  template <template <class> class Tuple, class Body>
  void ForVectorCode(const typename Tuple<float>::attr_type& attr, Body body) {
    for (const auto& [name, function] :
         GetAllCandidateFuncsWithTypes<Tuple<float>>(attr)) {
      if (name == "Refer") continue;
      SCOPED_TRACE(name + " " + to_string(Tuple<float>::kernel_type));
      std::fill_n(x_ + kSize - 3 * kRing, 3 * kRing, 0);
      std::fill_n(x_ + kSize - kWidth, kWidth, 3);
      body(function);
    }
  }

  void CheckVectors() {
    constexpr int kN = INT32_MAX;
    float* const x = x_ + kSize - kN;
    ForVectorCode<VSquareTuple>(kN, [&](auto square) {
      square(x, x, kN);
      EXPECT_EQ(last(), 9);
    });
    ForVectorCode<HSumTuple>(kN, [&](auto sum) {
      sum(x, y_, kN);
      EXPECT_EQ(y_[0], 3 * kWidth);
    });
    ForVectorCode<StrideASumTuple>(kN, [&](auto sum) {
      sum(x, y_, kN, kN / 2);
      EXPECT_EQ(y_[0], 3);
    });
  }

  void CheckRows() {
    ForVectorCode<VBroadcastTuple>(kWidth, [&](auto broadcast) {
      y_[kWidth - 1] = 7;
      broadcast(y_, x_, kRows, kWidth);
      EXPECT_EQ(last(), 7);
    });
    ForVectorCode<NCHW16CMulNCTuple>(0, [&](auto multiply) {
      y_[15] = 2;
      multiply(x_, y_, x_, kRows, kWidth / 16);
      EXPECT_EQ(last(), 6);
    });
    ForVectorCode<LayerNormTuple>(kWidth, [&](auto norm) {
      norm(x_, x_, nullptr, nullptr, nullptr, nullptr, kRows, 1e-5F, kWidth);
      EXPECT_EQ(last(), 0);
    });
    const seq_pool_attr_t rows(16, kSum, kSize / 16);
    ForVectorCode<SeqPoolTuple>(rows, [&](auto pool) {
      pool(x_, y_, &rows);
      EXPECT_EQ(y_[15], 3 * kWidth / 16);
    });
    const matmul_attr_t product(kRows, kWidth, 1);
    ForVectorCode<MatMulTuple>(product, [&](auto multiply) {
      const std::vector<float> twos(kRows, 2);
      multiply(twos.data(), twos.data(), x_, &product);
      EXPECT_EQ(last(), 4);
    });
  }

  void CheckTables() {
    const int64_t row = kRows - 1;
    const emb_seq_pool_attr_t table(kRows, kWidth, 1, 1, kWidth);
    ForVectorCode<EmbSeqPoolTuple>(table, [&](auto pool) {
      std::fill_n(y_, kWidth, 0);
      pool(x_, &row, y_, &table);
      EXPECT_EQ(y_[kWidth - 1], 3);
    });
    const sgd_attr_t update(kRows, kWidth, 1, kWidth, 1);
    ForVectorCode<SgdTuple>(update, [&](auto sgd) {
      std::fill_n(y_, kWidth, 2);
      sgd(y_, x_, y_, &row, x_, &update);
      EXPECT_EQ(last(), -1);
    });
  }

  float last() const { return x_[kSize - 1]; }

  float* x_ = nullptr;
  float y_[kWidth] = {};
};

TEST_F(Offsets, ReachPastFourGibibytes) {
  InChild([this] {
    ASSERT_NO_FATAL_FAILURE(Map());
    CheckVectors();
    CheckRows();
    CheckTables();
  });
}

}  // namespace
}  // namespace jitkern::test
