#ifndef JITKERN_TESTS_GEN_IR_RANDOM_PROGRAM_H_
#define JITKERN_TESTS_GEN_IR_RANDOM_PROGRAM_H_

#include <cstdint>
#include <random>
#include <vector>

#include "gen/ir/builder.h"
#include "jit/ir/program.h"

namespace jitkern::test {

// A program whose results do not depend on the order of its reductions, as long
// as its inputs are small integers. Its arguments are a float, and before
// it a pointer to int64 fields: the sizes, and then the address of each array.
class RandomProgram {
 public:
  enum class Role { kInput, kOutput, kInputAndOutput, kScratch, kRowIndices };
  struct Array {
    Role role;
    int64_t size;
    DType type;
  };

  static constexpr int kTableRows = 5;  // what row indices stay below

  RandomProgram(uint64_t seed, Isa isa, Precision precision, bool reduces);

  const ir::Program& program() const { return b_.program(); }
  const std::vector<int64_t>& sizes() const { return sizes_; }
  const std::vector<Array>& arrays() const { return arrays_; }

 private:
  static constexpr int kSizeFields = 5;

  int Below(int count) { return static_cast<int>(random_() % count); }
  gen::Value Any(const std::vector<gen::Value>& values);
  ir::Integer Field(size_t index);
  ir::Integer Size(int64_t size);
  ir::Integer NewArray(Role role, int64_t size, DType type);
  DType AnyType();
  ir::Stream NewStream(Role role, ir::Variance variance);
  void AddInput();
  gen::Value Reduction();
  gen::Value Operation();
  void AddOutput();

  std::mt19937_64 random_;
  gen::Builder b_;
  bool down_columns_ = false;
  int64_t batches_ = 1;
  int64_t rows_ = 1;
  int64_t columns_ = 1;
  int64_t padded_columns_ = 1;
  ir::Integer row_stride_;
  // Strided streams hold their matrix transposed.
  ir::Integer column_stride_;
  bool all_plain_ = true;
  std::vector<int64_t> sizes_;
  std::vector<Array> arrays_;
  std::vector<ir::Stream> in_place_;  // inputs that an output may overwrite
  std::vector<gen::Value> integers_;  // values that are small integers
  std::vector<gen::Value> values_;
};

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_GEN_IR_RANDOM_PROGRAM_H_
