#include "gen/attention/products.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "gen/gemm/micro_kernel.h"
#include "gen/ir/arguments.h"
#include "gen/x86/conversions.h"
#include "gen/x86/frame.h"
#include "jit/base/arithmetic.h"

namespace jitkern::gen {
namespace {

using attention::kBlockKeys;
using attention::Shape;
using attention::Step;
using Xbyak::Reg64;
using Xbyak::RegExp;
using Xbyak::Xmm;

constexpr int kFloatBytes = sizeof(float);
constexpr int kChunkFloats = 4;  // in the 16 bytes that a cheap shuffle spans

#define JITKERN_FIELD(name) Quantity::At(step_, offsetof(Step, name))

// GEMM's step, for weights times values. A block is summed on its own, and only
// then joins the earlier sums, so the error of a long cache grows only with the
// number of blocks.
class ValueStep final : public FmaStep {
 public:
  // For B where it lies in the cache: prefetches what is `ahead` of it.
  ValueStep(Assembler& a, DType type, std::optional<Reg64> ahead,
            std::function<void(TileRegisters&)> add_earlier_sums)
      : FmaStep(a, type),
        ahead_(ahead),
        add_earlier_sums_(std::move(add_earlier_sums)) {}

  void LoadB(const Xmm& to, const PanelColumns& from,
             int product) const override {
    FmaStep::LoadB(to, from, product);
    const int offset = from.first * WeightBytes(weights_);
    if (ahead_ && offset % kCacheLineBytes == 0)
      a_.prefetcht0(a_.ptr[from.panel + *ahead_ + offset]);
  }
  void End(TileRegisters& tile) const override { add_earlier_sums_(tile); }

 private:
  const std::optional<Reg64> ahead_;
  const std::function<void(TileRegisters&)> add_earlier_sums_;
};

BlockSpec SpecOf(const MicroStep& step, Strides a, Quantity k) {
  return {.step = &step, .k = k, .a = a, .ordered = true};
}

// All but the thin scores, which are dot products, are GEMM's micro-kernels.
class Products {
 public:
  // For the product with the keys, or with the values.
  Products(Assembler& a, const Shape& shape, const attention::CacheRow& row)
      : a_(a),
        shape_(shape),
        in_place_(row.in_place),
        type_(in_place_ ? shape.kv : DType::kF32),
        frame_(a),
        step_(frame_.TakeArguments(kOnlyArgument<const Step*>)[0]) {
    for (Reg64* reg : {&gemm_.a, &gemm_.b, &gemm_.c, &gemm_.depth, &left_,
                       &right_, &outer_, &ahead_}) {
      *reg = frame_.TakeRegister();
    }
    gemm_.a_cursor.bases[0] = left_;
    gemm_.b_cursor.bases[0] = right_;
    frame_.Enter();
  }

  void WideScore(int rows) {
    const FmaStep step(a_, DType::kF32);
    Load(a_, gemm_.a, JITKERN_FIELD(k.data));
    Load(a_, gemm_.b, JITKERN_FIELD(q));
    Load(a_, gemm_.c, JITKERN_FIELD(scores));
    MultiplyWide(SpecOf(step, {shape_.key.pitch * kFloatBytes, kFloatBytes},
                        shape_.key.size),
                 JITKERN_FIELD(keys), rows);
  }

  void WideAccumulate(int rows) {
    const ValueStep step(
        a_, DType::kF32, std::nullopt, [&](TileRegisters& tile) {
          Load(a_, left_, JITKERN_FIELD(rescale));
          for (int j = 0; j < tile.vectors(); ++j) {
            a_.vmovups(tile.Spare(0), a_.ptr[left_ + j * a_.vector_bytes()]);
            for (int i = 0; i < tile.rows(); ++i) {
              a_.vfmadd231ps(tile.Accumulator(i, j), tile.Spare(0),
                             Result(i, j, rows * kFloatBytes));
            }
          }
        });
    Load(a_, gemm_.a, JITKERN_FIELD(v.data));
    Load(a_, gemm_.b, JITKERN_FIELD(scores));
    Load(a_, gemm_.c, JITKERN_FIELD(sums));
    MultiplyWide(SpecOf(step, {kFloatBytes, shape_.value.pitch * kFloatBytes},
                        JITKERN_FIELD(keys)),
                 shape_.value.size, rows);
  }

  void ThinScore(int rows) {
    const auto score = [&](int keys, bool /*in_loop*/) {
      height_ = rows;
      width_ = keys;
      DotProducts();
      StoreScores(SumLanes());
      a_.lea(gemm_.b, a_.ptr[gemm_.b + key_stride() * keys]);
      a_.add(gemm_.c, keys * kFloatBytes);
    };
    const int most = Fits(rows, 4) ? 4 : 2;
    Load(a_, gemm_.b, JITKERN_FIELD(k.data));
    Load(a_, key_stride(), JITKERN_FIELD(k.stride));
    Load(a_, gemm_.c, JITKERN_FIELD(scores));
    EmitKLoop(a_, outer_, JITKERN_FIELD(keys), most, score);
    frame_.Return();
  }

  void ThinAccumulate(int rows) {
    const int pitch = shape_.value.pitch * kFloatBytes;
    const auto ahead = in_place_ ? std::optional(ahead_) : std::nullopt;
    const ValueStep step(a_, type_, ahead, [&](TileRegisters& tile) {
      Load(a_, left_, JITKERN_FIELD(rescale));
      for (int i = 0; i < tile.rows(); ++i) {
        a_.vbroadcastss(tile.Spare(0), a_.ptr[left_ + i * kFloatBytes]);
        for (int j = 0; j < tile.vectors(); ++j)
          a_.vfmadd231ps(tile.Accumulator(i, j), tile.Spare(0),
                         Result(i, j, pitch));
      }
    });
    BlockSpec spec = SpecOf(step, {kBlockKeys * kFloatBytes, kFloatBytes},
                            JITKERN_FIELD(keys));
    spec.weights = type_;
    spec.b_stride = JITKERN_FIELD(v.stride);
    spec.c_stride = pitch;
    const auto accumulate = [&](int vectors) {
      EmitMicroKernel(a_, spec, gemm_, {rows, vectors * a_.lanes()});
      a_.add(gemm_.b, vectors * ThinVectorBytes());
      a_.add(gemm_.c, vectors * a_.vector_bytes());
    };
    const int vectors = CeilDiv(shape_.value.size, a_.lanes());
    int most = 8;
    while (!Fits(rows, most)) --most;
    // A power of two takes whole cache lines, and seldom leaves a remainder.
    if (most < vectors) most = static_cast<int>(std::bit_floor<unsigned>(most));
    Load(a_, gemm_.a, JITKERN_FIELD(scores));
    Load(a_, gemm_.b, JITKERN_FIELD(v.data));
    Load(a_, gemm_.c, JITKERN_FIELD(sums));
    Load(a_, ahead_, JITKERN_FIELD(v.ahead));
    Repeat(a_, outer_, vectors / most, [&] { accumulate(most); });
    if (vectors % most > 0) accumulate(vectors % most);
    frame_.Return();
  }

 private:
  // Beside the sums: the shorter side's operands, and one of the other's.
  bool Fits(int height, int width) const {
    return height * width + std::min(height, width) < a_.vector_registers();
  }
  int ThinVectorBytes() const { return a_.lanes() * ElementBytes(type_); }
  // Dot products have no use for that register.
  const Reg64& key_stride() const { return gemm_.a; }
  Xmm Spare() const { return a_.Vector(height_ * width_); }

  Xbyak::Address Result(int i, int j, int pitch) const {
    return a_.ptr[gemm_.c + i * pitch + j * a_.vector_bytes()];
  }

  // B and C are dense. Every tile has the same height, so m is rounded up.
  void MultiplyWide(BlockSpec spec, Quantity m, int n) {
    spec.b_stride = spec.c_stride = n * kFloatBytes;
    Tile tile = {attention::kWideGroup, n};
    while (!Fits(tile.rows, tile.columns / a_.lanes())) tile.rows /= 2;
    Label top;
    Load(a_, outer_, m);
    a_.L(top);
    EmitMicroKernel(a_, spec, gemm_, tile);
    Advance(a_, gemm_.a, spec.a.across, tile.rows);
    Advance(a_, gemm_.c, spec.c_stride, tile.rows);
    a_.sub(outer_, tile.rows);
    a_.jg(top);
    frame_.Return();
  }

  // The lanes of register i * width_ + j add up to the score of row i and key
  // j.
  void DotProducts() {
    const Reg64 three_strides = Frame::Scratch();
    const auto key = [&](const Reg64& first, int j) -> RegExp {
      if (j == 0) return first;
      return j == 3 ? first + three_strides : first + key_stride() * j;
    };
    const auto multiply_vector = [&](int at) {
      const auto load_query = [&](int i, int to) {
        a_.vmovups(a_.Vector(to),
                   a_.ptr[left_ + i * shape_.key.pitch * kFloatBytes +
                          at * a_.vector_bytes()]);
      };
      const auto load_key = [&](int j, int to) {
        const int offset = at * ThinVectorBytes();
        EmitWiden(a_, a_.Vector(to), a_.ptr[key(right_, j) + offset], type_);
        if (in_place_ && offset % kCacheLineBytes == 0)
          a_.prefetcht0(a_.ptr[key(ahead_, j) + offset]);
      };
      EmitOuterProduct(height_, width_, Spare().getIdx(), a_.vector_registers(),
                       load_query, load_key,
                       [&](int i, int j, int query, int own_key) {
                         a_.vfmadd231ps(a_.Vector(i * width_ + j),
                                        a_.Vector(query), a_.Vector(own_key));
                       });
    };
    const auto multiply = [&](int vectors, bool /*in_loop*/) {
      for (int at = 0; at < vectors; ++at) multiply_vector(at);
      a_.add(left_, vectors * a_.vector_bytes());
      a_.add(right_, vectors * ThinVectorBytes());
      a_.add(ahead_, vectors * ThinVectorBytes());
    };
    a_.lea(three_strides, a_.ptr[key_stride() + key_stride() * 2]);
    Load(a_, left_, JITKERN_FIELD(q));
    a_.mov(right_, gemm_.b);
    Load(a_, ahead_, JITKERN_FIELD(k.ahead));
    a_.add(ahead_, gemm_.b);
    for (int i = 0; i < height_ * width_; ++i)
      a_.vxorps(Xmm(i), Xmm(i), Xmm(i));
    constexpr int kUnroll = 8;
    EmitKLoop(a_, gemm_.depth, CeilDiv(shape_.key.size, a_.lanes()), kUnroll,
              multiply);
  }

  // One half of the terms of `x` and `y`, whose sums each fill `span` lanes.
  void TakeHalf(const Xmm& to, const Xmm& x, const Xmm& y, int span,
                bool upper) {
    if (span == a_.lanes()) {
      upper ? a_.vunpckhps(to, x, y) : a_.vunpcklps(to, x, y);
    } else if (span == a_.lanes() / 2) {
      a_.vshufps(to, x, y, upper ? 0xee : 0x44);
    } else if (a_.avx512()) {
      a_.vshuff32x4(Wide(to), Wide(x), Wide(y), upper ? 0xdd : 0x88);
    } else {
      a_.vperm2f128(Wide(to), Wide(x), Wide(y), upper ? 0x31 : 0x20);
    }
  }

  // Adds up the lanes of every accumulator, two registers at a time. The lanes
  // of the registers that it returns hold the results, in order.
  std::vector<Xmm> SumLanes() {
    std::vector<Xmm> sums;
    for (int i = 0; i < height_ * width_; ++i) sums.push_back(a_.Vector(i));
    for (int span = a_.lanes(); span > 1; span /= 2) {
      for (size_t i = 0; i < sums.size(); i += 2) {
        const Xmm x = sums[i];
        const Xmm y = sums[std::min(i + 1, sums.size() - 1)];
        TakeHalf(Spare(), x, y, span, /*upper=*/false);
        TakeHalf(x, x, y, span, /*upper=*/true);
        a_.vaddps(x, x, Spare());
        sums[i / 2] = x;
      }
      sums.resize(CeilDiv(sums.size(), 2));
    }
    return sums;
  }

  void StoreScores(const std::vector<Xmm>& sums) {
    const Xmm chunk(Spare().getIdx());
    for (int row = 0; row < height_; ++row) {
      const int first = row * width_;
      const int all = sums[first / a_.lanes()].getIdx();
      const int index = first % a_.lanes() / kChunkFloats;
      const int lane = first % kChunkFloats;
      if (index > 0 && lane == 0) {
        a_.avx512() ? a_.vextractf32x4(chunk, Xbyak::Zmm(all), index)
                    : a_.vextractf128(chunk, Xbyak::Ymm(all), index);
      }
      const Xmm from = index > 0 ? chunk : Xmm(all);
      const Xbyak::Address to = Result(row, 0, kBlockKeys * kFloatBytes);
      if (width_ == kChunkFloats) {
        a_.vmovups(to, from);
      } else if (width_ == 2) {
        lane == 0 ? a_.vmovlps(to, from) : a_.vmovhps(to, from);
      } else {
        a_.vextractps(to, from, lane);
      }
    }
  }

  Assembler& a_;
  const Shape& shape_;
  const bool in_place_;
  const DType type_;  // of K or V, as a thin tile finds it
  Frame frame_;
  const Reg64 step_;
  BlockRegisters gemm_;
  Reg64 left_;  // the cursors in A and B
  Reg64 right_;
  Reg64 outer_;
  Reg64 ahead_;
  // Of the dot products at hand.
  int height_ = 0;
  int width_ = 0;
};

#undef JITKERN_FIELD

}  // namespace

void EmitScore(Assembler& a, const Shape& shape, bool wide, int rows) {
  Products products(a, shape, shape.key);
  wide ? products.WideScore(rows) : products.ThinScore(rows);
}

void EmitAccumulate(Assembler& a, const Shape& shape, bool wide, int rows) {
  Products products(a, shape, shape.value);
  wide ? products.WideAccumulate(rows) : products.ThinAccumulate(rows);
}

}  // namespace jitkern::gen
