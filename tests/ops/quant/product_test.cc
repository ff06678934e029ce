// Quantized products on seeded shapes, between guard pages.
#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <optional>

#include "gen/generate.h"
#include "gen/x86/code_memory.h"
#include "helper/runtime/runtime.h"
#include "helper/runtime/tier.h"
#include "jit/quant/formats.h"
#include "jitkern/buffer.h"
#include "ops/gemm/call.h"
#include "ops/gemm/engine.h"
#include "refer/scalar.h"
#include "tests/ops/gemm/trial.h"
#include "tests/ops/quant/weights.h"
#include "tests/support/allocations.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

using internal::GemmEngine;

GemmCase DrawQuantized(const GemmDesc& format, Compute compute,
                       std::mt19937& random) {
  GemmCase c = DrawCase(random);
  const int64_t step = DepthStep(format);
  c.k = RoundUp(c.k, step) + (random() % 8 == 0 ? 2 * step : 0);
  c.m = std::min<int64_t>(c.m, Quick() ? 14 : 70);
  GemmDesc& desc = c.desc;
  desc.n = c.n, desc.k = c.k, desc.transpose_b = true;
  desc.weights = format.weights, desc.format = format.format;
  desc.group_size = format.group_size, desc.zero_points = format.zero_points;
  desc.compute = compute;
  desc.gated = random() % 4 == 0;
  if (desc.activation != kVIdentity)
    desc.activation = desc.gated ? kVSigmoid : kVRelu;
  return c;
}

class Trial {
 public:
  Trial(const GemmCase& c, std::mt19937& random)
      : case_(c),
        desc_(case_.desc),
        weights_(desc_, random),
        packed_(weights_.Pack(Backwards(2))),
        a_(c, c.m, c.k, desc_.transpose_a),
        old_c_(c, c.m, c.n),
        residual_(c, c.m, c.n),
        c_(c, c.m, c.n),
        bias_(c.n, c.guard),
        gate_bias_(c.n, c.guard) {
    if (desc_.gated) packed_gate_ = gate_.emplace(desc_, random).Pack();
    const auto real = [&] {
      return static_cast<float>(random()) / 0x1p31F - 1;
    };
    DrawA(random);
    if (desc_.beta != 0 || c.residual_is_c) old_c_.Fill(real);
    residual_.Fill(real);
    std::ranges::generate(bias_, real);
    std::ranges::generate(gate_bias_, real);
  }

  // Resets C, multiplies the first rows, and returns the bits of C and its
  // gaps.
  std::vector<uint32_t> Run(const Executor& executor = {}, int64_t m = -1) {
    const GemmEngine engine(desc_, case_.caches);
    GemmArgs args = {.m = m < 0 ? case_.m : m,
                     .a = a_.data(),
                     .lda = a_.ld(),
                     .packed = &packed_,
                     .c = c_.data(),
                     .ldc = c_.ld(),
                     .batch = case_.batch,
                     .stride_a = a_.stride(),
                     .stride_c = c_.stride()};
    if (desc_.bias) args.bias = bias_.data();
    if (desc_.gated)
      args.gate = &packed_gate_, args.gate_bias = gate_bias_.data();
    if (desc_.residual) {
      args.residual = case_.residual_is_c ? c_.data() : residual_.data();
      args.ldr = residual_.ld();
      args.stride_r = residual_.stride();
    }
    const GuardedBytes workspace(engine.Needs(args).Bytes(1), case_.guard,
                                 case_.m % 7);
    args.workspace = workspace.data(), args.workspace_bytes = workspace.size();
    std::copy_n(old_c_.data(), old_c_.Bits().size(), c_.data());
    EXPECT_EQ(CountAllocations([&] { engine.Run({args}, executor); }), 0);
    return c_.Bits();
  }

  testing::AssertionResult IsAccurate() const {
    for (int64_t i = 0; i < case_.batch * case_.m * case_.n; ++i) {
      const int64_t batch = i / case_.n / case_.m;
      const int64_t row = i / case_.n % case_.m;
      const auto [right, tolerance] = Expected(batch, row, i % case_.n);
      const float got = c_.at(batch, row, i % case_.n);
      if (std::abs(got - right) <= tolerance) continue;
      return testing::AssertionFailure()
             << "C[" << batch << "][" << row << "][" << i % case_.n << "] is "
             << got << ", not " << right;
    }
    const std::vector<uint32_t> bits = c_.Bits();
    if (std::ssize(bits) - std::ranges::count(bits, ~0U) !=
        case_.batch * case_.m * case_.n) {
      return testing::AssertionFailure() << "wrote in a gap";
    }
    return testing::AssertionSuccess();
  }

 private:
  struct Estimate {
    double value;
    double tolerance;
  };

  // Every 16 elements reach 127 steps, so that each group's scale is the step,
  // and the rounded A is known. The step changes wherever a group must end.
  void DrawA(std::mt19937& random) {
    const bool plain = desc_.format == WeightFormat::kPlain;
    const bool extreme = random() % 4 == 0;
    std::uniform_real_distribution<float> noise(-0.4F, 0.4F);
    float step = 0;
    int64_t i = 0;
    a_.Fill([&] {
      const int64_t k = i++ % case_.k;
      if (plain ? k == 0 : k % 32 == 0)
        step = std::ldexp(1.0F, -6 - static_cast<int>(random() % 3));
      const bool peak = extreme || k % 16 == 0;
      const auto code =
          static_cast<float>(peak ? (random() % 8 == 0 ? -127 : 127)
                                  : static_cast<int>(random() % 253) - 126);
      const float value = step * (code + (peak ? 0 : noise(random)));
      seen_a_.push_back(desc_.compute == Compute::kI8 ? step * code : value);
      return value;
    });
  }

  Estimate Product(const Weights& weights, int64_t batch, int64_t row,
                   int64_t column) const {
    const float* a = seen_a_.data() + (batch * case_.m + row) * case_.k;
    double sum = 0;
    double size = 0;
    for (int64_t k = 0; k < case_.k; ++k) {
      sum += double{a[k]} * weights.at(column, k);
      size += std::abs(a[k]);
    }
    const double roundings = std::sqrt(static_cast<double>(case_.k)) + 4;
    return {sum, roundings * FLT_EPSILON * size * weights.largest()};
  }

  Estimate Expected(int64_t batch, int64_t row, int64_t column) const {
    auto [y, tolerance] = Product(weights_, batch, row, column);
    y *= desc_.alpha;
    if (desc_.bias) y += bias_[column];
    if (desc_.beta != 0) y += desc_.beta * old_c_.at(batch, row, column);
    tolerance += 4 * FLT_EPSILON * (std::abs(y) + 2);
    if (desc_.gated) {
      const Estimate gate = Product(*gate_, batch, row, column);
      const double factor =
          refer::Activate(desc_.activation, gate.value + gate_bias_[column]);
      tolerance = (std::abs(factor) + 1) * tolerance +
                  std::abs(y) * (gate.tolerance +
                                 4 * FLT_EPSILON * (std::abs(factor) + 1));
      y *= factor;
    } else {
      y = refer::Activate(desc_.activation, y);
    }
    if (desc_.residual)
      y += (case_.residual_is_c ? old_c_ : residual_).at(batch, row, column);
    return {y, tolerance};
  }

  GemmCase case_;
  const GemmDesc& desc_;
  Weights weights_;
  std::optional<Weights> gate_;
  PackedWeights packed_, packed_gate_;
  Matrices a_, old_c_, residual_, c_;
  std::vector<float> seen_a_;  // as the product takes it
  Guarded<float> bias_, gate_bias_;
};

// Calls `check` with `count` cases of each format in each mode.
template <class Check>
void ForEachCase(int count, Check check) {
  std::mt19937 random(Seed());
  for (const GemmDesc& format : AllFormats()) {
    for (const Compute compute : {Compute::kF32, Compute::kI8}) {
      for (int i = 0; i < CaseCount(Quick() ? 1 : count); ++i) {
        const GemmCase c = DrawQuantized(format, compute, random);
        SCOPED_TRACE(FormatName(format) +
                     (compute == Compute::kI8 ? ", int8, " : ", ") +
                     Describe(c) + (c.desc.gated ? ", gated" : ""));
        check(c, random);
        if (testing::Test::HasFailure()) return;
      }
    }
  }
}

TEST(Quantized, IsAccurateOnAnyThreads) {
  ForEachCase(24, [](const GemmCase& c, std::mt19937& random) {
    Trial trial(c, random);
    const std::vector<uint32_t> bits = trial.Run();
    EXPECT_TRUE(trial.IsAccurate());
    EXPECT_TRUE(trial.Run(Backwards(2 + static_cast<int>(random() % 6))) ==
                bits);
  });
}

TEST(Quantized, ReproducibleRowsDoNotDependOnTheirCount) {
  ForEachCase(4, [](GemmCase c, std::mt19937& random) {
    c.desc.reproducible = true, c.batch = 1, c.m += 2;
    Trial trial(c, random);
    const std::vector<uint32_t> all = trial.Run();
    const auto m = static_cast<int64_t>(1 + random() % (c.m - 1));
    const std::vector<uint32_t> first = trial.Run({}, m);
    EXPECT_TRUE(c.n == 0 ||
                std::equal(all.begin(), all.begin() + m * (c.n + c.padding),
                           first.begin()));
  });
}

// One block of an integer product, on kernels that are chosen by hand.
class BareProduct {
 public:
  BareProduct(GemmDesc desc, int64_t m, std::mt19937& random) : m_(m) {
    desc.n = 75, desc.k = 512, desc.compute = Compute::kI8;
    packed_ = Weights(desc, random).Pack();
    a_.resize(m * desc.k);
    for (float& x : a_) x = std::normal_distribution<float>()(random);
  }

  const QuantLayout& layout() const { return *QuantLayoutOf(panels().layout); }
  BlockKind kind() const { return PossibleKinds(layout(), true, false)[0]; }

  template <class Multiply>
  std::vector<float> Run(const QuantKernels& kernels, DotMethod method,
                         Multiply multiply) const {
    const internal::Panels& b = panels();
    const QuantProblem problem = {&layout(), ShapeOf(layout(), b.k), true,
                                  method};
    const int64_t stride = internal::QuantizedStride(problem);
    Buffer quantized = BufferBuilder(DType::kU8, {m_, stride}).Build();
    char* const rows = static_cast<char*>(quantized.data());
    for (int64_t i = 0; i < m_; ++i)
      kernels.quantize(problem, {&a_[i * b.k], DType::kF32, b.k, 1},
                       rows + i * stride);
    std::vector<float> c(m_ * b.n);
    multiply(Block{.a = rows,
                   .b = b.data,
                   .c = c.data(),
                   .m = m_,
                   .n = b.n,
                   .k = b.k,
                   .a_stride = stride,
                   .b_stride = b.panel_bytes,
                   .c_stride = b.n * 4});
    return c;
  }

  std::vector<float> Run(const Tier& tier) const {
    return Run(*tier.gemm.quant, DotMethod::kWords, [&](const Block& block) {
      tier.gemm.quant->multiply(layout(), block);
    });
  }

  std::vector<float> Run(const Target& target) const {
    const auto code =
        gen::LoadSeparately(gen::GenerateBlock(target, kind(), 0));
    return Run(
        *PrecompiledTier(target).gemm.quant, BestDotMethod(target, layout()),
        [&](const Block& block) {
          reinterpret_cast<BlockKernel>(const_cast<void*>(code.get()))(&block);
        });
  }

 private:
  const internal::Panels& panels() const {
    return *internal::Panels::Of(packed_);
  }

  int64_t m_;
  PackedWeights packed_;
  std::vector<float> a_;
};

// With AVX-512 this runs AVX-VNNI's kernels too, in their EVEX encoding.
TEST(Quantized, EveryDotInstructionGivesTheBitsOfTheReference) {
  const Target& here = GetRuntime().target;
  if (here.isa == Isa::kScalar) GTEST_SKIP() << "there is only the reference";
  std::vector<Target> targets = {here, here, here, here};
  targets[1].features = targets[3].features = {};
  targets[2].isa = targets[3].isa = Isa::kAvx2;
  if (here.isa == Isa::kAvx2)
    targets.resize(here.features == Features() ? 1 : 2);
  // This tuning chooses between the two ways to use VNNI.
  if (here.isa == Isa::kAvx512) {
    bool& stalls = targets.emplace_back(here).tuning.wide_stores_stall;
    stalls = !stalls;
  }
  std::mt19937 random(Seed());
  for (const GemmDesc& format : AllFormats()) {
    if (Quick() && format.group_size > 32) continue;
    // So many rows share an unpacked strip.
    const BareProduct product(format, Quick() ? 5 : 51, random);
    const std::vector<float> right = product.Run(ReferenceTier());
    EXPECT_TRUE(product.Run(PrecompiledTier(here)) == right)
        << FormatName(format);
    for (const Target& target : targets) {
      EXPECT_TRUE(product.Run(target) == right)
          << FormatName(format) << " " << &target - targets.data();
    }
  }
}

// The VEX form of vpdpbusd is c4, map 2, a 256-bit 66 prefix with W = 0,
// and 50.
TEST(Quantized, AvxVnniGetsTheVexEncoding) {
  const auto count = [](Features features) {
    const BlockKind kind = PossibleKinds(kSymmetricLayout, true, false)[0];
    const auto bytes =
        gen::GenerateBlock({.isa = Isa::kAvx2, .features = features}, kind, 1)
            .bytes;
    int found = 0;
    for (size_t i = 0; i + 3 < bytes.size(); ++i) {
      found += bytes[i] == 0xc4 && (bytes[i + 1] & 0x1f) == 2 &&
               (bytes[i + 2] & 0x87) == 5 && bytes[i + 3] == 0x50;
    }
    return found;
  };
  EXPECT_GT(count({.avx_vnni = true}), 0);
  EXPECT_EQ(count({.avx512_vnni = true}), 0);
  EXPECT_EQ(count({}), 0);
}

TEST(Gated, ServesFloatWeightsToo) {
  const float a[] = {1, 2}, up[] = {1, 2, 3, 4}, gate[] = {1, -1, 1, -1};
  for (const DType type : {DType::kF32, DType::kF16, DType::kBF16}) {
    const Gemm gemm(
        {.n = 2, .k = 2, .weights = type, .activation = kVRelu, .gated = true});
    const PackedWeights b = gemm.Pack(up), g = gemm.Pack(gate);
    float c[2];
    gemm.Run({.m = 1, .a = a, .packed = &b, .c = c, .gate = &g});
    EXPECT_THAT(c, testing::ElementsAre(3 * 7, 0));
  }
}

}  // namespace
}  // namespace jitkern::test
