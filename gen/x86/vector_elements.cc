// Loads and stores of elements that have another type, or lie apart.
#include <cstdint>
#include <limits>

#include "gen/x86/vectors.h"

namespace jitkern::gen {

namespace {

using ir::Op;
using Kind = Step::Kind;

constexpr int kChunkBytes = 16;  // what an element can be inserted into

// Moves of part of a vector go by 4-byte words.
bool AreWholeWords(const Vectors::Elements& elements) {
  return !elements.next &&
         elements.piece.lanes * ElementBytes(elements.type) % 4 == 0;
}

// Calls visit(chunk, index, memory) for each element in turn.
template <class Visit>
void ForEachElement(const Vectors::Elements& elements, Visit visit) {
  const int bytes = ElementBytes(elements.type);
  Memory memory = elements.memory;
  for (int i = 0; i < elements.piece.lanes; ++i) {
    if (i > 0 && elements.next) elements.next();
    visit(i * bytes / kChunkBytes, i % (kChunkBytes / bytes), memory);
    if (!elements.next) memory.displacement += bytes;
  }
}

}  // namespace

Reg Vectors::Gather(const Elements& from) {
  std::vector<Reg> chunks;
  ForEachElement(from, [&](int chunk, int index, Memory memory) {
    if (index == 0) chunks.push_back(Constant(0));
    chunks[chunk] = Define({.kind = Kind::kLoadElement,
                            .inputs = {chunks[chunk], kNoReg, kNoReg},
                            .immediate = index,
                            .memory = memory,
                            .type = from.type});
  });
  Reg all = chunks[0];
  for (int chunk = 1; chunk < std::ssize(chunks); ++chunk) {
    all = Define({.kind = Kind::kInsertChunk,
                  .inputs = {all, chunks[chunk], kNoReg},
                  .immediate = chunk});
  }
  return all;
}

void Vectors::Scatter(const Elements& to, Reg value) {
  Reg low = value;
  ForEachElement(to, [&](int chunk, int index, Memory memory) {
    if (index == 0 && chunk > 0) {
      low = Define({.kind = Kind::kExtractChunk,
                    .inputs = {value, kNoReg, kNoReg},
                    .immediate = chunk});
    }
    listing_.steps.push_back({.kind = Kind::kStoreElement,
                              .inputs = {low, kNoReg, kNoReg},
                              .immediate = index,
                              .memory = memory,
                              .type = to.type});
  });
}

Reg Vectors::Load(const Elements& from) {
  if (IsOwnType(from.type)) {
    return from.next ? Gather(from) : Load(from.memory, from.piece);
  }
  const Reg narrow =
      AreWholeWords(from)
          ? Define({.kind = Kind::kLoad,
                    .immediate = Bytes(from.piece, ElementBytes(from.type)),
                    .memory = from.memory})
          : Gather(from);
  return Define({.kind = Kind::kWiden,
                 .inputs = {narrow, kNoReg, kNoReg},
                 .type = from.type});
}

Reg Vectors::Broadcast(const Elements& from) {
  if (IsOwnType(from.type)) return Broadcast(from.memory);
  return Define(
      {.kind = Kind::kSpread, .inputs = {Load(from), kNoReg, kNoReg}});
}

// Doubles reach f16 and bf16 by way of float, which must not round them too. So
// they keep two bits more than f16 has, the last of which is set if any are
// cut.
Reg Vectors::RoundToOdd(Reg value) {
  constexpr uint64_t kCut = (uint64_t{1} << (52 - 12)) - 1;
  const Reg cut = LongWords(kCut);
  const Reg carry = Compute(Op::kAddBits, Compute(Op::kAnd, value, cut), cut);
  return Compute(Op::kAndNot, cut, Compute(Op::kOr, value, carry));
}

// No sum carries out of its word, so this serves lanes of 8 bytes too.
Reg Vectors::RoundToBF16(Reg value) {
  const Reg nan = Constant(std::numeric_limits<double>::quiet_NaN());
  value = If(Op::kIfUnordered, value, value, nan, value);
  if (a_.is_double()) value = Narrow(value, DType::kF32);
  const Reg odd =
      Compute(Op::kAnd, Shift(Op::kShiftRight, value, 16), Words(1));
  const Reg rounded =
      Compute(Op::kAddBits, Compute(Op::kAddBits, value, odd), Words(0x7fff));
  return Compute(Op::kAnd, Shift(Op::kShiftRight, rounded, 16), Words(0xffff));
}

Reg Vectors::Narrow(Reg value, DType type) {
  const auto saturate = [&]<class Integer>(Integer) {
    using Limits = std::numeric_limits<Integer>;
    value = Compute(Op::kMin, Compute(Op::kMax, value, Constant(Limits::min())),
                    Constant(Limits::max()));
  };
  if (type == DType::kI8) saturate(int8_t());
  if (type == DType::kU8) saturate(uint8_t());
  if (a_.is_double() && (type == DType::kF16 || type == DType::kBF16)) {
    value = RoundToOdd(value);
  }
  if (type == DType::kBF16) value = RoundToBF16(value);
  if (type == DType::kBool) {
    value = If(Op::kIfEqual, value, Constant(0), Constant(0), Constant(1));
  }
  return Define(
      {.kind = Kind::kNarrow, .inputs = {value, kNoReg, kNoReg}, .type = type});
}

void Vectors::Store(const Elements& to, Reg value) {
  if (!IsOwnType(to.type)) value = Narrow(value, to.type);
  if (!AreWholeWords(to)) return Scatter(to, value);
  StoreBytes(to.memory, value, Bytes(to.piece, ElementBytes(to.type)));
}

}  // namespace jitkern::gen
