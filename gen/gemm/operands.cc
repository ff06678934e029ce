#include "gen/gemm/operands.h"

#include <utility>

#include "jit/base/arithmetic.h"

namespace jitkern::gen {

using Xbyak::Reg64;
using Xbyak::RegExp;

Quantity Quantity::At(const Reg64& base, size_t offset) {
  Quantity quantity(static_cast<int64_t>(offset));
  quantity.base_ = base.getIdx();
  return quantity;
}

Xbyak::Address Quantity::address() const {
  return Assembler::qword[Reg64(base_) + value_];
}

void Load(Assembler& a, const Reg64& reg, Quantity quantity) {
  if (quantity.known()) {
    a.mov(reg, quantity.value());
  } else {
    a.mov(reg, quantity.address());
  }
}

void Advance(Assembler& a, const Reg64& reg, Quantity quantity,
             Quantity times) {
  const Reg64 scratch = Frame::Scratch();
  if (quantity.known()) std::swap(quantity, times);
  if (quantity.known()) {
    const int64_t amount = quantity.value() * times.value();
    if (amount == 0) return;
    if (std::in_range<int32_t>(amount))
      return a.add(reg, static_cast<int32_t>(amount));
    a.mov(scratch, amount);
    a.add(reg, scratch);
  } else if (times.known() && times.value() == 1) {
    a.add(reg, quantity.address());
  } else {
    Load(a, scratch, times);
    a.imul(scratch, quantity.address());
    a.add(reg, scratch);
  }
}

int Cursor::bases() const {
  return strides_.across.near() ? 1 : CeilDiv(lines_, kLinesPerBase);
}

void Cursor::Start(const RegExp& origin) {
  a_.lea(registers_.bases[0], a_.ptr[origin]);
  for (int i = 1; i < bases(); ++i) {
    a_.lea(registers_.bases[i],
           a_.ptr[registers_.bases[i - 1] + registers_.across * 2]);
    a_.add(registers_.bases[i], registers_.across);
  }
}

RegExp Cursor::Line(int line) const {
  if (strides_.across.near()) {
    return registers_.bases[0] +
           (line * strides_.across.value() + pending_bytes_);
  }
  const RegExp base = registers_.bases[line / kLinesPerBase] + pending_bytes_;
  const int scale = line % kLinesPerBase;
  return scale == 0 ? base : base + registers_.across * scale;
}

void Cursor::Step(int steps) {
  if (strides_.along.near()) {
    pending_bytes_ += strides_.along.value() * steps;
    return;
  }
  for (int i = 0; i < bases(); ++i) {
    Advance(a_, registers_.bases[i], strides_.along, steps);
  }
}

void Cursor::Skip(int64_t bytes) {
  for (int i = 0; i < bases(); ++i) Advance(a_, registers_.bases[i], bytes);
}

void Cursor::Commit() {
  Skip(pending_bytes_);
  pending_bytes_ = 0;
}

int PartialVector::register_bytes() const {
  if (!known()) return a_.vector_bytes();
  return words_ <= 4 ? 16 : words_ <= 8 ? 32 : 64;
}

void PartialVector::Prepare(const Reg64& spare) const {
  if (!a_.avx512() || whole()) return;
  const Xbyak::Reg32 mask = Frame::Scratch().cvt32();
  if (known()) {
    a_.mov(mask, (1 << words_) - 1);
  } else {
    const Xbyak::Reg32 ones = spare.cvt32();
    a_.lea(mask, a_.ptr[count_ - 1]);
    a_.and_(mask, 15);
    a_.mov(ones, 2);
    a_.shlx(mask, ones, mask);
    a_.dec(mask);
  }
  a_.kmovw(a_.k1, mask);
}

// Emits `move` for the piece of 4, 2 or 1 words, if the count has that piece.
// It lies after the larger ones.
template <class Move>
void PartialVector::Piece(int words, const RegExp& start, Move move) const {
  const int larger = 8 - 2 * words;
  if (known()) {
    if (words_ & words) move(a_.ptr[start + (words_ & larger) * 4]);
    return;
  }
  Label skip;
  a_.test(count_.cvt8(), words);
  a_.jz(skip, Assembler::T_SHORT);
  a_.mov(Frame::Scratch(), count_);
  a_.and_(Frame::Scratch(), larger);
  move(a_.ptr[start + Frame::Scratch() * 4]);
  a_.L(skip);
}

template <class Whole, class Pieces>
void PartialVector::WholeOrPieces(Whole move_whole, Pieces move_pieces) const {
  if (known()) return whole() ? move_whole() : move_pieces();
  Label pieces;
  Label done;
  a_.test(count_.cvt8(), 7);
  a_.jnz(pieces, Assembler::T_SHORT);
  move_whole();
  a_.jmp(done, Assembler::T_SHORT);
  a_.L(pieces);
  move_pieces();
  a_.L(done);
}

void PartialVector::Load(int vector, const RegExp& from) const {
  const Xbyak::Xmm all = Assembler::Vector(vector, register_bytes());
  if (a_.avx512() && !whole()) {
    return a_.vmovups(all | a_.k1 | a_.T_z, a_.ptr[from]);
  }
  const Xbyak::Xmm low(vector);
  const Xbyak::Ymm both(vector);
  // From the last piece to the first, each pushing the others up.
  const auto pieces = [&] {
    if (!known()) a_.vxorps(low, low, low);
    Piece(1, from, [&](const auto& at) { a_.vmovss(low, at); });
    Piece(2, from, [&](const auto& at) {
      if (known() && words_ % 2 == 0) return a_.vmovsd(low, at);
      a_.vpslldq(low, low, 8);
      a_.vmovlps(low, low, at);
    });
    Piece(4, from, [&](const auto& at) {
      a_.vinsertf128(both, both, low, 1);
      a_.vinsertf128(both, both, at, 0);
    });
  };
  WholeOrPieces([&] { a_.vmovups(all, a_.ptr[from]); }, pieces);
}

void PartialVector::Store(const RegExp& to, int vector) const {
  const Xbyak::Xmm all = Assembler::Vector(vector, register_bytes());
  if (a_.avx512() && !whole()) return a_.vmovups(a_.ptr[to] | a_.k1, all);
  const Xbyak::Xmm low(vector);
  const auto pieces = [&] {
    Piece(4, to, [&](const auto& at) {
      a_.vmovups(at, low);
      a_.vextractf128(low, Xbyak::Ymm(vector), 1);
    });
    Piece(2, to, [&](const auto& at) {
      a_.vmovlps(at, low);
      if (!known() || words_ % 2 == 1) a_.vpsrldq(low, low, 8);
    });
    Piece(1, to, [&](const auto& at) { a_.vmovss(at, low); });
  };
  WholeOrPieces([&] { a_.vmovups(a_.ptr[to], all); }, pieces);
}

}  // namespace jitkern::gen
