// Seeded quantized weights, as a file holds them and as numbers.
#ifndef JITKERN_TESTS_OPS_QUANT_WEIGHTS_H_
#define JITKERN_TESTS_OPS_QUANT_WEIGHTS_H_

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "jitkern/gemm.h"

namespace jitkern::test {

// One description for each way to store quantized weights, with no sizes.
std::vector<GemmDesc> AllFormats();
std::string FormatName(const GemmDesc& desc);

// What k must be a multiple of.
int64_t DepthStep(const GemmDesc& desc);

class Weights {
 public:
  // Random codes under moderate scales.
  Weights(const GemmDesc& desc, std::mt19937& random);

  // From copies that end at guard pages.
  PackedWeights Pack(const Executor& executor = {}) const;

  float at(int64_t column, int64_t k) const {
    return values_[column * desc_.k + k];
  }
  // Of any weight that the scales allow, within a small factor.
  float largest() const { return largest_; }

 private:
  void DrawBlocks(std::mt19937& random);
  void DrawGroups(std::mt19937& random);
  void DrawInt8(std::mt19937& random);

  GemmDesc desc_;
  std::vector<uint8_t> codes_;
  std::vector<float> scales_;
  std::vector<uint8_t> zero_points_;
  std::vector<float> values_;
  float largest_ = 0;
};

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_OPS_QUANT_WEIGHTS_H_
