#include "tests/kernels/case.h"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>

#include "jit/base/error.h"

namespace jitkern::test {

std::string ToText(const Case& c) {
  return Concat(to_string(c.kernel), ":", static_cast<int>(c.precision), ":",
                c.n, ":", c.rows, ":", static_cast<int>(c.values), ":",
                int{c.in_place}, ":", static_cast<int>(c.guard), ":", c.gap,
                ":", c.seed);
}

Case CaseFromText(const std::string& text) {
  std::istringstream fields(text);
  const auto word = [&fields] {
    std::string field;
    std::getline(fields, field, ':');
    return field;
  };
  return {to_kerneltype(word()),
          static_cast<Precision>(std::stoi(word())),
          std::stoi(word()),
          std::stoi(word()),
          static_cast<Values>(std::stoi(word())),
          std::stoi(word()) != 0,
          static_cast<Guard>(std::stoi(word())),
          std::stoi(word()),
          std::stoull(word())};
}

// Hashed, or neighbouring seeds would make related choices.
Random::Random(uint64_t seed)
    : engine_(std::hash<std::string>()(std::to_string(seed))) {}

double Random::Between(double low, double high) {
  return low + (high - low) * 0x1p-53 * static_cast<double>(engine_() >> 11);
}

std::vector<Real> Random::Draw(int64_t count, Values values,
                               const Format& format) {
  const double offset = Pick({30.0, -1e3, 1e4, 1e5, -1e5});
  const int lowest = std::ilogb(format.smallest);
  const int exponents = std::ilogb(format.largest) - 1 - lowest;
  const auto draw = [&]() -> Real {
    const double x = Between(-3, 3);
    switch (values) {
      case Values::kWide:
        return x * (110 / 3.0);
      case Values::kNegative:
        return x - 200;
      case Values::kIntegers:
        return std::round(x);
      case Values::kOffset:
        return x + offset;
      case Values::kAnyScale:
        return std::ldexp(x, lowest + Below(exponents));
      case Values::kMasked:
        return OneIn(3) ? -kInf : x;
      default:
        return x;
    }
  };
  std::vector<Real> all(count);
  for (Real& x : all) x = format.Round(draw());
  if (count == 0) return all;

  for (int64_t i = 1 + Below(2 + count / 200); i > 0; --i) {
    const int anywhere = Below(count);
    Real& x = all[Pick<int64_t>({0, count - 1, anywhere, anywhere})];
    if (values == Values::kOutliers) {
      x = format.Round(Between(-3e4, 3e4));
    } else if (values == Values::kSpecial) {
      x = Pick<Real>({kNan, kNan, kInf, 0, format.smallest, format.largest});
      if (OneIn(2)) x = -x;
    }
  }
  return all;
}

}  // namespace jitkern::test
