#include "tests/ops/quant/weights.h"

#include <algorithm>
#include <cmath>

#include "jit/base/text.h"
#include "jit/quant/formats.h"
#include "refer/quant/formats.h"
#include "tests/support/guarded.h"

namespace jitkern::test {
namespace {

std::vector<uint8_t> DrawBytes(int64_t count, std::mt19937& random) {
  // Some draws have only the extreme codes, which come nearest to saturating.
  const bool extreme = random() % 4 == 0;
  constexpr uint8_t kExtremes[] = {0, 0xff, 0xff, 0x7f, 0x80};
  std::vector<uint8_t> bytes(count);
  for (uint8_t& byte : bytes)
    byte = extreme ? kExtremes[random() % 5] : random();
  return bytes;
}

std::vector<float> DrawScales(int64_t count, std::mt19937& random) {
  std::vector<float> scales(count);
  for (float& scale : scales) {
    scale = std::uniform_real_distribution<float>(-0.02F, 0.02F)(random);
  }
  return scales;
}

// Where a block's f16 factors are.
std::vector<int> HalvesOf(WeightFormat format) {
  using enum WeightFormat;
  if (format == kMXFP4) return {};
  if (format == kQ6_K) return {208};
  if (format == kQ3_K) return {108};
  if (format == kQ2_K) return {80, 82};
  const bool two =
      format == kQ4_1 || format == kQ5_1 || format == kQ4_K || format == kQ5_K;
  return two ? std::vector{0, 2} : std::vector{0};
}

int BitsOf(const GemmDesc& desc) {
  return desc.format == WeightFormat::kGroups4 ? 4 : 8;
}

}  // namespace

std::vector<GemmDesc> AllFormats() {
  std::vector<GemmDesc> all = {{.transpose_b = true, .weights = DType::kI8}};
  for (const BlockFormat& row : BlockFormats())
    all.push_back({.format = row.format});
  for (const auto format : {WeightFormat::kGroups4, WeightFormat::kGroups8}) {
    for (const int size : {16, 32, 64, 256}) {
      for (const bool zero_points : {false, true}) {
        all.push_back(
            {.format = format, .group_size = size, .zero_points = zero_points});
      }
    }
  }
  return all;
}

std::string FormatName(const GemmDesc& desc) {
  return Concat(to_string(desc.format), " ", desc.group_size,
                desc.zero_points ? " with zero points" : "");
}

int64_t DepthStep(const GemmDesc& desc) {
  return FindBlockFormat(desc.format) ? BlockSizeOf(desc.format).weights : 1;
}

Weights::Weights(const GemmDesc& desc, std::mt19937& random)
    : desc_(desc), values_(desc.n * desc.k) {
  if (desc.format == WeightFormat::kPlain) {
    DrawInt8(random);
  } else {
    IsGrouped(desc.format) ? DrawGroups(random) : DrawBlocks(random);
  }
  for (const float value : values_)
    largest_ = std::max(largest_, std::abs(value));
}

void Weights::DrawBlocks(std::mt19937& random) {
  const auto [weights, bytes] = BlockSizeOf(desc_.format);
  codes_ = DrawBytes(desc_.n * desc_.k / weights * bytes, random);
  const std::vector<int> halves = HalvesOf(desc_.format);
  for (size_t block = 0; block < codes_.size(); block += bytes) {
    if (halves.empty()) codes_[block] = 120 + random() % 3;
    // Any sign and mantissa, under an exponent of -7 or -6.
    for (const int at : halves) {
      codes_[block + at + 1] = (random() & 0x87) | 0x20;
    }
  }
  for (size_t i = 0; i < values_.size(); ++i) {
    values_[i] = refer::DecodeWeight(desc_.format, codes_.data(), i);
  }
}

void Weights::DrawGroups(std::mt19937& random) {
  const int bits = BitsOf(desc_);
  const int64_t groups = CeilDiv(desc_.k, desc_.group_size);
  const int64_t zero_point_bytes = CeilDiv(groups * bits, 8);
  codes_ = DrawBytes(desc_.n * groups * desc_.group_size * bits / 8, random);
  scales_ = DrawScales(desc_.n * groups, random);
  if (desc_.zero_points)
    zero_points_ = DrawBytes(desc_.n * zero_point_bytes, random);
  const auto code = [bits](const uint8_t* bytes, int64_t i) {
    return bits == 8    ? bytes[i]
           : i % 2 == 0 ? bytes[i / 2] % 16
                        : bytes[i / 2] / 16;
  };
  for (int64_t column = 0; column < desc_.n; ++column) {
    for (int64_t k = 0; k < desc_.k; ++k) {
      const int64_t group = k / desc_.group_size;
      const int zero =
          desc_.zero_points
              ? code(&zero_points_[column * zero_point_bytes], group)
              : 1 << (bits - 1);
      const int value =
          code(codes_.data(), column * groups * desc_.group_size + k);
      values_[column * desc_.k + k] =
          scales_[column * groups + group] * static_cast<float>(value - zero);
    }
  }
  largest_ = 0.02F * static_cast<float>(1 << bits);
}

void Weights::DrawInt8(std::mt19937& random) {
  codes_ = DrawBytes(desc_.n * desc_.k, random);
  scales_ = DrawScales(desc_.n, random);
  for (size_t i = 0; i < values_.size(); ++i) {
    values_[i] = scales_[i / desc_.k] * static_cast<int8_t>(codes_[i]);
  }
}

PackedWeights Weights::Pack(const Executor& executor) const {
  const Gemm gemm(desc_);
  const Guarded<uint8_t> codes(codes_);
  const Guarded<float> scales(scales_);
  const Guarded<uint8_t> zero_points(zero_points_);
  const auto flat = [](const auto& memory, DType type) {
    return ConstTensor(memory.data(), type,
                       {static_cast<int64_t>(memory.size())});
  };
  if (desc_.format == WeightFormat::kPlain) {
    return gemm.Pack({codes.data(), DType::kI8, {desc_.n, desc_.k}},
                     flat(scales, DType::kF32), executor);
  }
  if (!IsGrouped(desc_.format)) {
    return gemm.PackBlocks(codes.data(), codes.size(), executor);
  }
  return gemm.PackGroups(flat(codes, DType::kU8), flat(scales, DType::kF32),
                         flat(zero_points, DType::kU8), executor);
}

}  // namespace jitkern::test
