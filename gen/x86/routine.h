#ifndef JITKERN_GEN_X86_ROUTINE_H_
#define JITKERN_GEN_X86_ROUTINE_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <span>
#include <vector>

#include "gen/ir/listing.h"
#include "gen/x86/assembler.h"
#include "gen/x86/frame.h"

namespace jitkern::gen {

class Lowering;

// Where a 64-bit integer is kept.
struct Cell {
  enum class Kind : uint8_t { kLiteral, kRegister, kStack };

  // NOLINTNEXTLINE(google-explicit-constructor)
  Cell(int64_t literal = 0) : value(literal) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  Cell(const Xbyak::Reg64& reg) : kind(Kind::kRegister), value(reg.getIdx()) {}

  bool operator==(const Cell&) const = default;
  bool is_literal() const { return kind == Kind::kLiteral; }
  bool is_register() const { return kind == Kind::kRegister; }
  Xbyak::Reg64 reg() const { return Xbyak::Reg64(static_cast<int>(value)); }

  Kind kind = Kind::kLiteral;
  int64_t value;  // the literal, the register's number, or the offset from rsp
};

// One generated function. Vector steps, integer arithmetic and control flow are
// recorded in order; Emit() then allocates registers and writes it all out.
class Routine {
 public:
  using Body = std::function<void()>;

  // for (; counter + lead < end; counter += step). The counter is a register.
  struct Range {
    Cell counter;
    Cell end;
    int step = 1;
    int lead = step - 1;
    bool runs_once = false;  // the first test is known to pass
  };

  explicit Routine(Assembler& a);

  Assembler& assembler() const { return a_; }
  Frame& frame() { return frame_; }
  Listing& listing() { return listing_; }

  // A register while they last, and then a stack slot: take the busiest first.
  Cell NewCell();
  // Records integer instructions. They must leave the vector registers alone.
  void Scalar(Body emit);
  void Set(Cell cell, Cell value);
  // cell += amount * scale; unless amount is a literal, scale is 1, 2, 4 or 8.
  void Add(Cell cell, Cell amount, int scale = 1);
  // If `cell` is the scratch register, `factor` is no literal.
  void Multiply(Cell cell, Cell factor);
  // divisor = dividend / divisor, rounded up.
  void DivideUpInto(Cell divisor, Cell dividend);
  // A register with the value: the cell's own, or else Frame::Scratch().
  Xbyak::Reg64 InRegister(Cell cell);

  // Starts loading the cache lines of `bytes` bytes; it never faults.
  void Prefetch(Memory memory, int bytes);

  void Loop(const Range& range, const Body& body);
  // Whether counter + lead < end.
  void IfLess(Cell counter, Cell end, const Body& body, int lead = 0);
  // With `bits` of -1, whether the cell is other than zero.
  void IfAnyBits(Cell cell, int bits, const Body& body);
  void IfNoBits(Cell cell, int bits, const Body& body);
  // For a kTestAll that seldom fails, and is the last step.
  void IfTestFailed(const Body& body);
  void ReturnUnlessPositive(Cell cell);

  void Emit();

 private:
  struct RareRegion;
  using Jump = std::function<void(const Label&)>;

  // `body`, unless the code that `skip` writes jumps past it.
  void If(const Jump& skip, const Body& body);
  // Calls `emit` now with a register or stack cell as an operand.
  void WithOperand(Cell cell,
                   const std::function<void(const Xbyak::Operand&)>& emit);
  // Sets the flags by counter + lead - end.
  void Compare(Cell counter, int lead, Cell end);
  // Records `body` as a region of the given kind.
  template <class Function>
  void Region(Step::Kind kind, const Function& body);
  // Writes `steps`, but adds their rare regions to `postponed`.
  void Write(std::span<const Step> steps, Lowering& lowering,
             std::list<RareRegion>& postponed);

  Assembler& a_;
  Frame frame_;
  Listing listing_;
  std::vector<Body> scalars_;
  std::deque<Label> labels_;
  Label exit_;
};

}  // namespace jitkern::gen

#endif  // JITKERN_GEN_X86_ROUTINE_H_
