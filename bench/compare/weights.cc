#include "bench/compare/weights.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace compare {
namespace {

// The K formats are slow to quantize, so a large matrix repeats its rows.
constexpr int kDistinctRows = 127;

struct WeightRow {
  std::vector<float> values;
  Weights stored;
};

// Rounds to integers of at most `limit` in size, and returns their scale.
float Round(std::span<float> values, int limit) {
  float largest = 0;
  for (const float x : values) largest = std::max(largest, std::abs(x));
  const float scale = largest / static_cast<float>(limit);
  for (float& x : values) x = std::round(x / scale);
  return scale;
}

void RoundToGroups(const Traits& traits, WeightRow& row) {
  const int zero_point = 1 << (traits.bits - 1);
  for (size_t first = 0; first < row.values.size(); first += traits.group) {
    const auto group = std::span(row.values).subspan(first, traits.group);
    const float scale = Round(group, zero_point - 1);
    row.stored.scales.push_back(scale);
    for (int bit = 0; float& x : group) {
      if (bit == 0) row.stored.codes.push_back(0);
      row.stored.codes.back() |= (static_cast<int>(x) + zero_point) << bit;
      bit = (bit + traits.bits) % 8;
      x *= scale;
    }
  }
}

void RoundToInt8(bool scaled, WeightRow& row) {
  const float scale = Round(row.values, 127);
  row.stored.scales = {scale};
  for (float& x : row.values) {
    row.stored.codes.push_back(static_cast<int8_t>(x));
    if (scaled) x *= scale;
  }
}

std::vector<uint8_t> Transposed(const std::vector<uint8_t>& codes, int64_t rows,
                                int64_t columns) {
  std::vector<uint8_t> transposed(codes.size());
  for (int64_t j = 0; j < columns; ++j) {
    for (int64_t i = 0; i < rows; ++i)
      transposed[j * rows + i] = codes[i * columns + j];
  }
  return transposed;
}

}  // namespace

Weights DrawWeights(const Problem& p, Quantizer quantize,
                    std::mt19937& random) {
  const bool is_int8 = p.op == Op::kInt8 || p.op == Op::kInteger;
  std::normal_distribution<float> normal(0, 0.05F);
  std::vector<WeightRow> rows(std::min(p.n, kDistinctRows));
  for (WeightRow& row : rows) {
    row.values.resize(p.k);
    std::ranges::generate(row.values, [&] { return normal(random); });
    if (is_int8) {
      RoundToInt8(p.op == Op::kInt8, row);
    } else if (p.op == Op::kGroups) {
      RoundToGroups(p.traits, row);
    } else {
      quantize(p.traits.format, row.values, row.stored.codes);
    }
  }
  Weights all;
  for (int64_t i = 0; i < p.n; ++i) {
    const auto& [values, stored] = rows[i % rows.size()];
    std::ranges::copy(values, p.b + i * p.k);
    all.codes.insert(all.codes.end(), stored.codes.begin(), stored.codes.end());
    all.scales.insert(all.scales.end(), stored.scales.begin(),
                      stored.scales.end());
  }
  if (is_int8) all.codes = Transposed(all.codes, p.n, p.k);
  return all;
}

}  // namespace compare
