// Sizes and strides that are constants for MatMul and read at the call for
// Gemm, and the addresses and loops made from them.
#ifndef JITKERN_GEN_GEMM_OPERANDS_H_
#define JITKERN_GEN_GEMM_OPERANDS_H_

#include <array>
#include <cstdint>

#include "gen/x86/assembler.h"
#include "gen/x86/frame.h"

namespace jitkern::gen {

// A 64-bit number that is known now, or that the code reads from memory.
class Quantity {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): a constant is a quantity.
  Quantity(int64_t value = 0) : value_(value) {}
  static Quantity At(const Xbyak::Reg64& base, size_t offset);

  bool known() const { return base_ < 0; }
  bool is_zero() const { return known() && value_ == 0; }
  // Whether it is a constant so small that its multiples within a tile fit in a
  // displacement.
  bool near() const { return known() && value_ < (int64_t{1} << 24); }
  int64_t value() const { return value_; }
  Xbyak::Address address() const;

 private:
  int64_t value_;  // or the offset from the base
  int base_ = -1;
};

void Load(Assembler& a, const Xbyak::Reg64& reg, Quantity quantity);
// reg += quantity * times. May overwrite Frame::Scratch().
void Advance(Assembler& a, const Xbyak::Reg64& reg, Quantity quantity,
             Quantity times = 1);

// Emits `body` once, to be run `count` times.
template <class Body>
void Repeat(Assembler& a, const Xbyak::Reg64& counter, int64_t count,
            Body body) {
  if (count <= 1) {
    if (count == 1) body();
    return;
  }
  Label top;
  a.mov(counter, count);
  a.L(top);
  body();
  a.dec(counter);
  a.jnz(top, Assembler::T_AUTO);
}

// Emits `body`, to be run unless `quantity` is zero.
template <class Body>
void IfNonzero(Assembler& a, Quantity quantity, Body body) {
  if (quantity.known()) {
    if (quantity.value() != 0) body();
    return;
  }
  Label skip;
  a.cmp(quantity.address(), 0);
  a.je(skip);
  body();
  a.L(skip);
}

// Distances in bytes within an operand, whose lines (rows of A; panels or
// columns of B) a tile walks side by side.
struct Strides {
  Quantity across;  // from one line to the next
  Quantity along;   // from one k to the next
};

// The position of a tile in an operand.
class Cursor {
 public:
  // A base, plus once or twice an index register, reaches three lines.
  static constexpr int kLinesPerBase = 3;
  static constexpr int kMaxBases = 3;

  // All but the first base serve only a stride across that is not near.
  struct Registers {
    std::array<Xbyak::Reg64, kMaxBases> bases;
    Xbyak::Reg64 across;
  };

  Cursor(Assembler& a, const Registers& registers, Strides strides, int lines)
      : a_(a), registers_(registers), strides_(strides), lines_(lines) {}

  void Start(const Xbyak::RegExp& origin);
  Xbyak::RegExp Line(int line) const;
  // Moves on by `steps` of k: in the displacements where that is possible.
  void Step(int steps = 1);
  // Moves the registers on at once.
  void Skip(int64_t bytes);
  // Brings the registers up to date, as the end of a loop's body must.
  void Commit();

 private:
  int bases() const;

  Assembler& a_;
  const Registers& registers_;
  Strides strides_;
  int lines_;
  int64_t pending_bytes_ = 0;
};

// Moves the first few 4-byte words of a vector, and touches no other byte: with
// a mask on AVX-512, and in pieces on AVX2. Loads clear the other lanes.
class PartialVector {
 public:
  PartialVector(Assembler& a, int words) : a_(a), words_(words) {}
  // The words are `count` modulo a vector's, or a whole vector's if that is 0.
  // Addresses must then have no index register.
  PartialVector(Assembler& a, const Xbyak::Reg64& count)
      : a_(a), count_(count) {}

  // The narrowest register that holds the words.
  int register_bytes() const;
  // Emitted once before the moves. May overwrite `spare`.
  void Prepare(const Xbyak::Reg64& spare) const;
  void Load(int vector, const Xbyak::RegExp& from) const;
  // Destroys the vector.
  void Store(const Xbyak::RegExp& to, int vector) const;

 private:
  bool known() const { return words_ > 0; }
  bool whole() const { return words_ * 4 == register_bytes(); }
  template <class Move>
  void Piece(int words, const Xbyak::RegExp& start, Move move) const;
  template <class Whole, class Pieces>
  void WholeOrPieces(Whole whole, Pieces pieces) const;

  Assembler& a_;
  int words_ = 0;
  Xbyak::Reg64 count_;
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_GEMM_OPERANDS_H_
