#include "gen/x86/vectors.h"

#include <algorithm>
#include <cstring>

#include "gen/x86/lowering.h"

namespace jitkern::gen {
namespace {

using ir::Op;
using Kind = Step::Kind;

constexpr int kMaxVectorBytes = 64;
constexpr int kDwordBytes = 4;

}  // namespace

Memory At(const Xbyak::Reg64& base, int64_t displacement, Cell index,
          int scale) {
  return {static_cast<int8_t>(base.getIdx()),
          index == 0 ? Memory::kNowhere : static_cast<int8_t>(index.value),
          static_cast<int8_t>(scale), static_cast<int32_t>(displacement)};
}

[[gnu::flatten]] Reg Vectors::Define(const Step& step) {
  const Reg result = AtHome({});
  return (listing_.steps.emplace_back() = step).result = result;
}

Reg Vectors::AtHome(Memory home) {
  const bool is_constant =
      home.base == Memory::kConstants || home.base == Memory::kZero;
  listing_.regs.emplace_back() = {
      home, is_constant ? 0 : static_cast<int>(listing_.steps.size())};
  return static_cast<Reg>(listing_.regs.size()) - 1;
}

Reg Vectors::Pooled(std::span<const uint8_t> bytes) {
  const bool is_zero = std::ranges::count(bytes, 0) == std::ssize(bytes);
  const int offset = is_zero ? 0 : a_.AddConstant(bytes);
  const size_t place = is_zero ? 0 : 1 + offset / a_.vector_bytes();
  if (place >= pooled_.size()) pooled_.resize(place + 1, kNoReg);
  if (pooled_[place] == kNoReg) {
    pooled_[place] =
        AtHome({.base = is_zero ? Memory::kZero : Memory::kConstants,
                .displacement = offset});
  }
  return pooled_[place];
}

// The constant whose i-th element is element(i).
template <class Element>
Reg Vectors::FromLanes(const Element& element) {
  uint8_t bytes[kMaxVectorBytes];
  constexpr int kSize = sizeof(element(0));
  for (int at = 0; at < a_.vector_bytes(); at += kSize) {
    const auto value = element(at / kSize);
    std::memcpy(bytes + at, &value, kSize);
  }
  return Pooled(std::span(bytes).first(a_.vector_bytes()));
}

Reg Vectors::Constant(double value) {
  if (a_.is_double()) return FromLanes([value](int) { return value; });
  return FromLanes([value](int) { return static_cast<float>(value); });
}

Reg Vectors::Words(uint32_t bits) {
  return FromLanes([bits](int) { return bits; });
}

Reg Vectors::LongWords(uint64_t bits) {
  return FromLanes([bits](int) { return bits; });
}

Reg Vectors::LaneIndices() {
  if (a_.is_double()) return FromLanes([](int i) -> double { return i; });
  return FromLanes([](int i) { return static_cast<float>(i); });
}

Reg Vectors::FromInteger(Cell integer) {
  if (integer.is_literal()) return Constant(static_cast<double>(integer.value));
  return Define({.kind = Kind::kFromInteger,
                 .immediate = routine_.InRegister(integer).getIdx()});
}

Reg Vectors::FromFloatArgument(ir::Argument argument) {
  return Define({.kind = Kind::kFromFloatArgument,
                 .immediate = Frame::FloatRegister(argument).getIdx()});
}

int Vectors::Bytes(Piece piece, int element_bytes) const {
  return piece.lanes == Piece::kMasked ? Step::kTailMask
                                       : piece.lanes * element_bytes;
}

Reg Vectors::Load(Memory memory, Piece piece) {
  if (piece.lanes == lanes() && memory.base != Frame::Scratch().getIdx()) {
    return AtHome(memory);
  }
  return Define({.kind = Kind::kLoad,
                 .immediate = Bytes(piece, a_.element_bytes()),
                 .memory = memory});
}

Reg Vectors::Broadcast(Memory memory) {
  return Define({.kind = Kind::kBroadcast, .memory = memory});
}

void Vectors::StoreBytes(Memory memory, Reg value, int bytes) {
  constexpr int kHalf = 16;
  if (!a_.avx512() && bytes > kHalf && bytes < 2 * kHalf) {
    StoreBytes(memory, value, kHalf);
    memory.displacement += kHalf;
    return StoreBytes(memory, SwapNeighbours(value, kHalf), bytes - kHalf);
  }
  listing_.steps.push_back({.kind = Kind::kStore,
                            .inputs = {value, kNoReg, kNoReg},
                            .immediate = bytes,
                            .memory = memory});
}

void Vectors::Store(Memory memory, Reg value, Piece piece) {
  StoreBytes(memory, value, Bytes(piece, a_.element_bytes()));
}

void Vectors::SetTailMask(Cell start, Cell end) {
  const Xbyak::Reg64 scratch = Frame::Scratch();
  routine_.Set(scratch, end);
  routine_.Scalar([&a = a_, scratch, start] {
    // The mask has a bit for each word. With no second register at hand,
    // 2^words is made in the upper half of this one.
    a.sub(scratch, start.reg());
    if (a.is_double()) a.add(scratch, scratch);
    a.add(scratch, 16);
    a.bts(scratch.cvt32(), scratch.cvt32());
    a.shr(scratch.cvt32(), 16);
    a.dec(scratch.cvt32());
    a.kmovw(Lowering::TailMask(), scratch.cvt32());
  });
}

Reg Vectors::Compute(Op op, Reg a, Reg b, Reg c) {
  return Define({.kind = Kind::kCompute, .op = op, .inputs = {a, b, c}});
}

Reg Vectors::Shift(Op op, Reg a, int bits) {
  const Reg result = Compute(op, a);
  listing_.steps.back().immediate = bits;
  return result;
}

Reg Vectors::Lookup(const math::Table& table, Reg index) {
  const Reg entries = FromLanes(
      [&table](int i) { return table.bits[i % std::size(table.bits)]; });
  return Compute(Op::kLookup, index, entries);
}

Reg Vectors::Compare(Op comparison, Reg a, Reg b) {
  const Step compare = {
      .kind = Kind::kCompare, .op = comparison, .inputs = {a, b, kNoReg}};
  if (!a_.avx512()) return Define(compare);
  listing_.steps.push_back(compare);
  return kNoReg;
}

Reg Vectors::If(Op comparison, Reg a, Reg b, Reg yes, Reg no) {
  return Define(
      {.kind = Kind::kBlend, .inputs = {no, yes, Compare(comparison, a, b)}});
}

void Vectors::UnlessAllLess(std::span<const std::array<Reg, 2>> pairs,
                            const Routine::Body& rare) {
  Reg all = Compare(Op::kIfLess, pairs[0][0], pairs[0][1]);
  for (const auto [a, b] : pairs.subspan(1)) {
    if (a_.avx512()) {
      listing_.steps.push_back({.kind = Kind::kCompareFurther,
                                .op = Op::kIfLess,
                                .inputs = {a, b, kNoReg}});
    } else {
      all = Compute(Op::kAnd, all, Compare(Op::kIfLess, a, b));
    }
  }
  const Reg signs = a_.avx512() ? kNoReg : Constant(-0.0);
  listing_.steps.push_back(
      {.kind = Kind::kTestAll, .inputs = {all, signs, kNoReg}});
  routine_.IfTestFailed(rare);
}

void Vectors::Replace(Reg outer, Reg value) {
  listing_.steps.push_back({.kind = Kind::kReplace,
                            .result = outer,
                            .inputs = {value, kNoReg, kNoReg}});
}

Reg Vectors::NanIfAnyUnordered(Reg a, Reg b, Reg value) {
  return Define({.kind = Kind::kNanIfAny,
                 .inputs = {value, Compare(Op::kIfUnordered, a, b), kNoReg}});
}

Reg Vectors::Keep(Reg value, Piece piece, double filler) {
  if (piece == Whole()) return value;
  const auto first_words = [this](int count) {
    return (1 << count * a_.element_bytes() / kDwordBytes) - 1;
  };
  return Define({.kind = Kind::kBlendWords,
                 .inputs = {Constant(filler), value, kNoReg},
                 .immediate = piece.lanes == Piece::kMasked
                                  ? Step::kTailMask
                                  : first_words(piece.lanes) -
                                        first_words(piece.repeated)});
}

Reg Vectors::SwapNeighbours(Reg value, int bytes) {
  return Define({.kind = Kind::kSwapNeighbours,
                 .inputs = {value, kNoReg, kNoReg},
                 .immediate = bytes});
}

Reg Vectors::TurnPairs(Reg value) {
  const int words = a_.element_bytes() / kDwordBytes;
  const Reg signs = FromLanes(
      [words](int i) { return i % (2 * words) == words - 1 ? 1U << 31 : 0; });
  return Compute(Op::kXor, SwapNeighbours(value, a_.element_bytes()), signs);
}

Reg Vectors::Doubled(Reg value) {
  const int words = a_.element_bytes() / kDwordBytes;
  const Reg sources =
      FromLanes([words](int i) { return i / (2 * words) * words + i % words; });
  return Compute(Op::kLookup, sources, value);
}

Reg Vectors::Copy(Reg value) {
  return Define({.kind = Kind::kCopy, .inputs = {value, kNoReg, kNoReg}});
}

Memory Vectors::ReserveSlot() {
  const int bytes = a_.vector_bytes();
  return At(a_.rsp, routine_.frame().ReserveStack(bytes, bytes));
}

Reg Vectors::Variable(Reg initial) {
  const Reg variable = Copy(initial);
  listing_.regs[variable].is_variable = true;
  return variable;
}

void Vectors::Assign(Reg variable, Reg value) {
  if (listing_.steps.back().result != value ||
      listing_.regs[value].is_variable) {
    Copy(value);
  }
  listing_.steps.back().result = variable;
}

}  // namespace jitkern::gen
