#ifndef JITKERN_GEN_X86_VECTORS_H_
#define JITKERN_GEN_X86_VECTORS_H_

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "gen/ir/listing.h"
#include "gen/x86/routine.h"

namespace jitkern::gen {

// The lanes of a vector that hold elements.
struct Piece {
  static constexpr int kMasked = Step::kTailMask;

  bool operator==(const Piece&) const = default;

  int lanes;         // the first this many, or kMasked for a run-time count
  int repeated = 0;  // of those, the first this many are in another piece too
};

// Records vector operations in a routine, as the steps that its ISA needs.
class Vectors {
 public:
  // The elements of one vector in memory. Only plain ones can be masked.
  struct Elements {
    Memory memory;
    Piece piece;
    DType type;
    // If set, they are not neighbours, and this moves `memory` to the next one.
    Routine::Body next = nullptr;
  };

  explicit Vectors(Routine& routine)
      : routine_(routine),
        a_(routine.assembler()),
        listing_(routine.listing()) {}

  const Tuning& tuning() const { return a_.target().tuning; }
  int lanes() const { return a_.lanes(); }
  int element_bytes() const { return a_.element_bytes(); }
  Piece Whole() const { return {lanes()}; }

  Reg Constant(double value);
  Reg LaneIndices();
  Reg FromInteger(Cell integer);
  // Must be the routine's first vector operation.
  Reg FromFloatArgument(ir::Argument argument);

  // A whole vector is read as late as its last use, unless `memory` is based on
  // the scratch register. To read it now, Copy() it.
  Reg Load(Memory memory, Piece piece);
  Reg Broadcast(Memory memory);
  void Store(Memory memory, Reg value, Piece piece);
  // The same, converting as an ir::Stream does.
  Reg Load(const Elements& from);
  Reg Broadcast(const Elements& from);
  void Store(const Elements& to, Reg value);
  // Makes Piece::kMasked the first end - start lanes. AVX-512 only.
  void SetTailMask(Cell start, Cell end);

  Reg Compute(ir::Op op, Reg a, Reg b = kNoReg, Reg c = kNoReg);
  Reg Shift(ir::Op op, Reg a, int bits);
  Reg Lookup(const math::Table& table, Reg index);
  Reg If(ir::Op comparison, Reg a, Reg b, Reg yes, Reg no);
  // Runs `rare` unless a < b in every lane of each pair.
  void UnlessAllLess(std::span<const std::array<Reg, 2>> pairs,
                     const Routine::Body& rare);
  // Within that, changes `outer`, a Copy() from before it that is read there.
  void Replace(Reg outer, Reg value);
  // `value`, or NaN in all lanes if any lane of `a` or `b` is NaN.
  Reg NanIfAnyUnordered(Reg a, Reg b, Reg value);
  // `value` in the lanes that only this piece has, and `filler` in the others.
  Reg Keep(Reg value, Piece piece, double filler);
  Reg SwapNeighbours(Reg value, int bytes);
  Reg TurnPairs(Reg value);
  // Each element of the lower half, twice.
  Reg Doubled(Reg value);
  Reg Copy(Reg value);
  // Room for one vector on the stack.
  Memory ReserveSlot();

  // A register that loops and branches can update.
  Reg Variable(Reg initial);
  // Takes over the step that computed `value` where that is the last one, so
  // `value` must not be used again.
  void Assign(Reg variable, Reg value);

 private:
  Reg Define(const Step& step);
  // kNoReg on AVX-512, where the next step finds the result in a mask.
  Reg Compare(ir::Op comparison, Reg a, Reg b);
  Reg AtHome(Memory home);
  Reg Pooled(std::span<const uint8_t> bytes);
  template <class Element>
  Reg FromLanes(const Element& element);
  int Bytes(Piece piece, int element_bytes) const;
  void StoreBytes(Memory memory, Reg value, int bytes);
  // A constant with `bits` in each 4-byte word, or in each 8 bytes.
  Reg Words(uint32_t bits);
  Reg LongWords(uint64_t bits);
  bool IsOwnType(DType type) const { return type == DTypeOf(a_.precision()); }
  Reg Narrow(Reg value, DType type);
  Reg RoundToOdd(Reg value);
  Reg RoundToBF16(Reg value);
  // These two move one element at a time.
  Reg Gather(const Elements& from);
  void Scatter(const Elements& to, Reg value);

  Routine& routine_;
  Assembler& a_;
  Listing& listing_;
  std::vector<Reg> pooled_;  // by place among the constants
};

// base + index * scale + displacement, where `index` is a register or 0.
Memory At(const Xbyak::Reg64& base, int64_t displacement = 0, Cell index = 0,
          int scale = 1);

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_X86_VECTORS_H_
