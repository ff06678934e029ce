#include "gen/attention/products.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>
#include <vector>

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
constexpr int kUnroll = 4;

#define JITKERN_FIELD(name) a_.qword[step_ + offsetof(Step, name)]

// Sums of products in registers. All three but the narrow scores are sums of
// outer products, of scalars on the left and vectors on the right.
class Products {
 public:
  Products(Assembler& a, const Shape& shape)
      : a_(a),
        shape_(shape),
        type_(shape.in_place ? shape.kv : DType::kF32),
        frame_(a),
        step_(frame_.TakeArguments(kOnlyArgument<const Step*>)[0]) {
    for (Reg64* reg : {&left_, &right_, &source_, &result_, &outer_, &inner_,
                       &stride_, &ahead_}) {
      *reg = frame_.TakeRegister();
    }
    frame_.Enter();
  }

  void WideScore(int rows) {
    SetWideGrid(rows);
    const int pitch = shape_.key_pitch * kFloatBytes;
    a_.mov(source_, JITKERN_FIELD(k.data));
    a_.mov(result_, JITKERN_FIELD(scores));
    a_.mov(outer_, JITKERN_FIELD(keys));
    LoopWhilePositive(outer_, height_, [&] {
      a_.mov(left_, source_);
      a_.mov(right_, JITKERN_FIELD(q));
      Clear();
      Repeat(inner_, shape_.head_size, kUnroll,
             [&](int steps) { WideSteps(steps, pitch, kFloatBytes); });
      Store(rows * kFloatBytes);
      a_.add(source_, height_ * pitch);
      a_.add(result_, height_ * rows * kFloatBytes);
    });
    frame_.Return();
  }

  void WideAccumulate(int rows) {
    SetWideGrid(rows);
    a_.mov(source_, JITKERN_FIELD(v.data));
    a_.mov(result_, JITKERN_FIELD(sums));
    a_.mov(outer_, shape_.value_size);
    LoopWhilePositive(outer_, height_, [&] {
      a_.mov(left_, source_);
      a_.mov(right_, JITKERN_FIELD(scores));
      Clear();
      ForKeys(inner_, kUnroll, [&](int steps) {
        WideSteps(steps, kFloatBytes, shape_.value_pitch * kFloatBytes);
      });
      AddEarlierSums(rows * kFloatBytes, /*rescales_lanes=*/true);
      a_.add(source_, height_ * kFloatBytes);
      a_.add(result_, height_ * rows * kFloatBytes);
    });
    frame_.Return();
  }

  void NarrowScore(int rows) {
    a_.mov(source_, JITKERN_FIELD(k.data));
    a_.mov(stride_, JITKERN_FIELD(k.stride));
    a_.mov(result_, JITKERN_FIELD(scores));
    ForKeys(outer_, Fits(rows, 4) ? 4 : 2, [&](int keys) {
      height_ = rows;
      width_ = keys;
      DotProducts();
      StoreScores(SumLanes());
      a_.lea(source_, a_.ptr[source_ + stride_ * keys]);
      a_.add(result_, keys * kFloatBytes);
    });
    frame_.Return();
  }

  void NarrowAccumulate(int rows) {
    const int vectors = CeilDiv(shape_.value_size, a_.lanes());
    int most = 8;
    while (!Fits(rows, most)) --most;
    // A power of two takes whole cache lines, and seldom leaves a remainder.
    if (most < vectors) most = static_cast<int>(std::bit_floor<unsigned>(most));
    a_.mov(source_, JITKERN_FIELD(v.data));
    a_.mov(stride_, JITKERN_FIELD(v.stride));
    a_.mov(ahead_, JITKERN_FIELD(v.ahead));
    a_.mov(result_, JITKERN_FIELD(sums));
    Repeat(outer_, vectors, most, [&](int width) {
      height_ = rows;
      width_ = width;
      a_.mov(left_, JITKERN_FIELD(scores));
      a_.mov(right_, source_);
      Clear();
      ForKeys(inner_, 2, [&](int keys) { NarrowSteps(keys); });
      AddEarlierSums(shape_.value_pitch * kFloatBytes,
                     /*rescales_lanes=*/false);
      a_.add(source_, width * NarrowVectorBytes());
      a_.add(result_, width * a_.vector_bytes());
    });
    frame_.Return();
  }

 private:
  using Body = std::function<void(int count)>;
  using Load = std::function<void(const Xmm& to, int index)>;

  // The accumulators are a grid of height_ by width_ registers. The operands of
  // its shorter side are held in registers, and the others pass through one.
  bool Fits(int height, int width) const {
    return height * width + std::min(height, width) < a_.vector_registers();
  }
  Xmm Sum(int i, int j) const { return a_.Vector(i * width_ + j); }
  Xmm Spare(int i) const { return a_.Vector(height_ * width_ + i); }
  int NarrowVectorBytes() const { return a_.lanes() * ElementBytes(type_); }

  void SetWideGrid(int rows) {
    width_ = rows / a_.lanes();
    height_ = attention::kWideGroup;
    while (!Fits(height_, width_)) height_ /= 2;
  }

  void LoopWhilePositive(const Reg64& counter, int step,
                         const std::function<void()>& body) {
    Xbyak::Label top;
    a_.AlignCode(16);
    a_.L(top);
    body();
    a_.sub(counter, step);
    a_.jg(top, Assembler::T_AUTO);
  }

  // Covers `count` things with bodies for `group` of them, and one for the
  // rest.
  void Repeat(const Reg64& counter, int count, int group, const Body& body) {
    if (count >= 2 * group) {
      a_.mov(counter, count / group);
      LoopWhilePositive(counter, 1, [&] { body(group); });
    } else if (count >= group) {
      body(group);
    }
    if (count % group > 0) body(count % group);
  }

  // The same for the step's keys, of which the rest go one by one.
  void ForKeys(const Reg64& counter, int group, const Body& body) {
    Xbyak::Label rest;
    Xbyak::Label done;
    a_.mov(counter, JITKERN_FIELD(keys));
    a_.sub(counter, group - 1);
    a_.jle(rest);
    LoopWhilePositive(counter, group, [&] { body(group); });
    a_.L(rest);
    a_.add(counter, group - 1);
    a_.jz(done);
    LoopWhilePositive(counter, 1, [&] { body(1); });
    a_.L(done);
  }

  void Clear() {
    for (int i = 0; i < height_ * width_; ++i)
      a_.vxorps(Xmm(i), Xmm(i), Xmm(i));
  }

  // Sum(i, j) += left(i) * right(j).
  void Multiply(const Load& left, const Load& right) {
    const bool holds_left = height_ < width_;
    const int held = std::min(height_, width_);
    for (int i = 0; i < held; ++i) (holds_left ? left : right)(Spare(i), i);
    for (int j = 0; j < std::max(height_, width_); ++j) {
      (holds_left ? right : left)(Spare(held), j);
      for (int i = 0; i < held; ++i) {
        a_.vfmadd231ps(holds_left ? Sum(i, j) : Sum(j, i), Spare(i),
                       Spare(held));
      }
    }
  }

  void Broadcast(const Xmm& to, const RegExp& from) {
    a_.vbroadcastss(to, a_.ptr[from]);
  }

  // The left scalars are `pitch` bytes apart, and move by `advance` each step.
  void WideSteps(int steps, int pitch, int advance) {
    for (int step = 0; step < steps; ++step) {
      Multiply(
          [&](const Xmm& to, int i) {
            Broadcast(to, left_ + i * pitch + step * advance);
          },
          [&](const Xmm& to, int j) {
            a_.vmovups(
                to, a_.ptr[right_ + (step * width_ + j) * a_.vector_bytes()]);
          });
    }
    a_.add(left_, steps * advance);
    a_.add(right_, steps * width_ * a_.vector_bytes());
  }

  // Vector `index` of the row of K or V at `row`. With the first in each cache
  // line, prefetches its place in the row at `later`.
  void LoadFromCache(const Xmm& to, const RegExp& row, const RegExp& later,
                     int index) {
    const int offset = index * NarrowVectorBytes();
    EmitWiden(a_, to, a_.ptr[row + offset], type_);
    if (shape_.in_place && offset % kCacheLineBytes == 0) {
      a_.prefetcht0(a_.ptr[later + offset]);
    }
  }

  void NarrowSteps(int keys) {
    for (int key = 0; key < keys; ++key) {
      Multiply(
          [&](const Xmm& to, int i) {
            Broadcast(to, left_ + (i * kBlockKeys + key) * kFloatBytes);
          },
          [&](const Xmm& to, int j) {
            LoadFromCache(to, right_, right_ + ahead_, j);
          });
      a_.add(right_, stride_);
    }
    a_.add(left_, keys * kFloatBytes);
  }

  void Store(int pitch) {
    for (int i = 0; i < height_; ++i) {
      for (int j = 0; j < width_; ++j)
        a_.vmovups(Result(i, j, pitch), Sum(i, j));
    }
  }

  Xbyak::Address Result(int i, int j, int pitch) const {
    return a_.ptr[result_ + i * pitch + j * a_.vector_bytes()];
  }

  // A block is summed on its own first, so the error of a long cache grows only
  // with the number of blocks.
  void AddEarlierSums(int pitch, bool rescales_lanes) {
    a_.mov(left_, JITKERN_FIELD(rescale));
    for (int n = 0; n < (rescales_lanes ? width_ : height_); ++n) {
      rescales_lanes
          ? a_.vmovups(Spare(0), a_.ptr[left_ + n * a_.vector_bytes()])
          : Broadcast(Spare(0), left_ + n * kFloatBytes);
      for (int m = 0; m < (rescales_lanes ? height_ : width_); ++m) {
        const int i = rescales_lanes ? m : n;
        const int j = rescales_lanes ? n : m;
        a_.vfmadd231ps(Sum(i, j), Spare(0), Result(i, j, pitch));
      }
    }
    Store(pitch);
  }

  // The lanes of Sum(i, j) add up to the score of row i and key j.
  void DotProducts() {
    const Reg64 three_strides = Frame::Scratch();
    const auto key = [&](const Reg64& first, int j) -> RegExp {
      if (j == 0) return first;
      return j == 3 ? first + three_strides : first + stride_ * j;
    };
    a_.lea(three_strides, a_.ptr[stride_ + stride_ * 2]);
    a_.mov(left_, JITKERN_FIELD(q));
    a_.mov(right_, source_);
    a_.mov(ahead_, JITKERN_FIELD(k.ahead));
    a_.add(ahead_, source_);
    Clear();
    Repeat(inner_, CeilDiv(shape_.head_size, a_.lanes()), 8, [&](int vectors) {
      for (int at = 0; at < vectors; ++at) {
        Multiply(
            [&](const Xmm& to, int i) {
              a_.vmovups(to, a_.ptr[left_ + i * shape_.key_pitch * kFloatBytes +
                                    at * a_.vector_bytes()]);
            },
            [&](const Xmm& to, int j) {
              LoadFromCache(to, key(right_, j), key(ahead_, j), at);
            });
      }
      a_.add(left_, vectors * a_.vector_bytes());
      a_.add(right_, vectors * NarrowVectorBytes());
      a_.add(ahead_, vectors * NarrowVectorBytes());
    });
  }

  // One half of the terms of `x` and `y`, whose sums each fill `span` lanes.
  void TakeHalf(const Xmm& to, const Xmm& x, const Xmm& y, int span,
                bool upper) {
    const auto wide = [](const Xmm& reg) {
      return Xbyak::Ymm(reg.getIdx(), reg.getKind(),
                        static_cast<int>(reg.getBit()));
    };
    if (span == a_.lanes()) {
      upper ? a_.vunpckhps(to, x, y) : a_.vunpcklps(to, x, y);
    } else if (span == a_.lanes() / 2) {
      a_.vshufps(to, x, y, upper ? 0xee : 0x44);
    } else if (a_.avx512()) {
      a_.vshuff32x4(wide(to), wide(x), wide(y), upper ? 0xdd : 0x88);
    } else {
      a_.vperm2f128(wide(to), wide(x), wide(y), upper ? 0x31 : 0x20);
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
        TakeHalf(Spare(0), x, y, span, /*upper=*/false);
        TakeHalf(x, x, y, span, /*upper=*/true);
        a_.vaddps(x, x, Spare(0));
        sums[i / 2] = x;
      }
      sums.resize(CeilDiv(sums.size(), 2));
    }
    return sums;
  }

  void StoreScores(const std::vector<Xmm>& sums) {
    const Xmm chunk(Spare(0).getIdx());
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
  const DType type_;  // of K and V, as a narrow tile finds them
  Frame frame_;
  const Reg64 step_;
  Reg64 left_;
  Reg64 right_;
  Reg64 source_;  // the part of K or V that the outer loop is at
  Reg64 result_;
  Reg64 outer_;
  Reg64 inner_;
  Reg64 stride_;
  Reg64 ahead_;
  int height_ = 0;
  int width_ = 0;
};

#undef JITKERN_FIELD

}  // namespace

void EmitWideScore(Assembler& a, const Shape& shape, int rows) {
  Products(a, shape).WideScore(rows);
}

void EmitWideAccumulate(Assembler& a, const Shape& shape, int rows) {
  Products(a, shape).WideAccumulate(rows);
}

void EmitNarrowScore(Assembler& a, const Shape& shape, int rows) {
  Products(a, shape).NarrowScore(rows);
}

void EmitNarrowAccumulate(Assembler& a, const Shape& shape, int rows) {
  Products(a, shape).NarrowAccumulate(rows);
}

}  // namespace jitkern::gen
