#include "gen/x86/routine.h"

#include <algorithm>
#include <utility>

#include "gen/ir/allocator.h"
#include "gen/x86/lowering.h"
#include "jit/base/error.h"

namespace jitkern::gen {
namespace {

using Xbyak::Operand;

constexpr int kLoopAlignment = 32;
// Of the 64 KiB that a call may use.
constexpr int kMaxSpillBytes = 48 << 10;

bool FitsImmediate(int64_t value) { return std::in_range<int32_t>(value); }

// The steps of the region that the first of `steps` opens, with both its ends.
std::span<const Step> FirstRegion(std::span<const Step> steps) {
  size_t count = 1;
  for (int depth = 1; depth > 0; ++count) {
    if (OpensRegion(steps[count])) ++depth;
    if (steps[count].kind == Step::Kind::kEnd) --depth;
  }
  return steps.first(count);
}

}  // namespace

struct Routine::RareRegion {
  std::span<const Step> body;
  Lowering::Detour detour;
};

Routine::Routine(Assembler& a) : a_(a), frame_(a) {
  constexpr int kUsualSteps = 1024;
  listing_.steps.reserve(kUsualSteps);
  listing_.regs.reserve(kUsualSteps);
}

Cell Routine::NewCell() {
  // One register is kept for the address of the constants.
  if (frame_.free_registers() > 1) return frame_.TakeRegister();
  Cell slot = frame_.ReserveStack(sizeof(int64_t), sizeof(int64_t));
  slot.kind = Cell::Kind::kStack;
  return slot;
}

void Routine::Scalar(Body emit) {
  listing_.steps.push_back({.kind = Step::Kind::kScalar,
                            .immediate = static_cast<int>(scalars_.size())});
  scalars_.push_back(std::move(emit));
}

void Routine::WithOperand(Cell cell,
                          const std::function<void(const Operand&)>& emit) {
  cell.is_register() ? emit(cell.reg())
                     : emit(a_.qword[Xbyak::util::rsp + cell.value]);
}

void Routine::Set(Cell cell, Cell value) {
  if (cell == value) return;
  if (!cell.is_register()) value = InRegister(value);
  Scalar([this, cell, value] {
    WithOperand(cell, [&](const Operand& to) {
      if (value == 0) return a_.xor_(cell.reg().cvt32(), cell.reg().cvt32());
      if (value.is_literal()) return a_.mov(to, value.value);
      WithOperand(value, [&](const Operand& from) { a_.mov(to, from); });
    });
  });
}

void Routine::Add(Cell cell, Cell amount, int scale) {
  if (amount.is_literal()) amount.value *= std::exchange(scale, 1);
  if (amount == 0) return;
  if (cell.is_register() && amount.kind == Cell::Kind::kStack && scale == 1) {
    return Scalar([this, cell, amount] {
      WithOperand(amount, [&](const Operand& x) { a_.add(cell.reg(), x); });
    });
  }
  if (!amount.is_literal() || !FitsImmediate(amount.value)) {
    amount = InRegister(amount);
  }
  Scalar([this, cell, amount, scale] {
    WithOperand(cell, [&](const Operand& to) {
      if (amount.is_literal()) {
        a_.add(to, static_cast<int32_t>(amount.value));
      } else if (scale == 1) {
        a_.add(to, amount.reg());
      } else if (cell.is_register()) {
        a_.lea(cell.reg(), a_.ptr[cell.reg() + amount.reg() * scale]);
      } else {
        a_.imul(Frame::Scratch(), amount.reg(), scale);
        a_.add(to, Frame::Scratch());
      }
    });
  });
}

void Routine::Multiply(Cell cell, Cell factor) {
  const bool in_scratch = cell == Frame::Scratch();
  if (!in_scratch) Set(Frame::Scratch(), factor);
  Scalar([this, other = in_scratch ? factor : cell] {
    WithOperand(other, [&](const Operand& x) { a_.imul(Frame::Scratch(), x); });
  });
  Set(cell, Frame::Scratch());
}

void Routine::DivideUpInto(Cell divisor, Cell dividend) {
  Set(Frame::Scratch(), dividend);
  Scalar([this, divisor] {
    // div takes rax and rdx, so rdx and the divisor wait on the stack.
    WithOperand(divisor, [&](const Operand& x) { a_.push(x); });
    a_.add(a_.rax, a_.qword[a_.rsp]);
    a_.dec(a_.rax);
    a_.push(a_.rdx);
    a_.xor_(a_.edx, a_.edx);
    a_.div(a_.qword[a_.rsp + 8]);
    a_.pop(a_.rdx);
    a_.add(a_.rsp, 8);
  });
  Set(divisor, Frame::Scratch());
}

Xbyak::Reg64 Routine::InRegister(Cell cell) {
  if (cell.is_register()) return cell.reg();
  Set(Frame::Scratch(), cell);
  return Frame::Scratch();
}

void Routine::Prefetch(Memory memory, int bytes) {
  Scalar([this, memory, bytes] {
    for (int at = 0; at < bytes; at += kCacheLineBytes) {
      a_.prefetcht0(a_.ptr[AddressOf(memory) + at]);
    }
  });
}

void Routine::Compare(Cell counter, int lead, Cell end) {
  const Xbyak::Reg64 scratch = Frame::Scratch();
  if (end.is_literal() && counter.is_literal()) {
    a_.mov(scratch, counter.value + lead - end.value);
    return a_.test(scratch, scratch);
  }
  if (end.is_literal()) {
    const int64_t bound = end.value - lead;
    if (FitsImmediate(bound)) {
      return a_.cmp(counter.reg(), static_cast<int32_t>(bound));
    }
    a_.mov(scratch, bound);
    return a_.cmp(counter.reg(), scratch);
  }
  if (counter.is_literal()) {
    a_.mov(scratch, counter.value + lead);
  } else if (lead != 0) {
    a_.lea(scratch, a_.ptr[counter.reg() + lead]);
  }
  WithOperand(end, [&](const Operand& bound) {
    a_.cmp(counter.is_literal() || lead != 0 ? scratch : counter.reg(), bound);
  });
}

template <class Function>
void Routine::Region(Step::Kind kind, const Function& body) {
  const int begin = static_cast<int>(listing_.steps.size());
  listing_.steps.push_back({kind});
  body();
  listing_.steps.push_back({.kind = Step::Kind::kEnd, .immediate = begin});
}

void Routine::Loop(const Range& range, const Body& body) {
  Label* top = &labels_.emplace_back();
  Label* done = &labels_.emplace_back();
  Region(Step::Kind::kBeginLoop, [&] {
    Scalar([=, this] {
      if (!range.runs_once) {
        Compare(range.counter, range.lead, range.end);
        a_.jge(*done);
      }
      a_.AlignCode(kLoopAlignment);
      a_.L(*top);
    });
    body();
    Add(range.counter, range.step);
    Scalar([=, this] {
      Compare(range.counter, range.lead, range.end);
      a_.jl(*top, Xbyak::CodeGenerator::T_AUTO);
      a_.L(*done);
    });
  });
}

void Routine::If(const Jump& skip, const Body& body) {
  Label* done = &labels_.emplace_back();
  Region(Step::Kind::kBeginIf, [&] {
    Scalar([skip, done] { skip(*done); });
    body();
    Scalar([this, done] { a_.L(*done); });
  });
}

void Routine::IfLess(Cell counter, Cell end, const Body& body, int lead) {
  const auto skip = [=, this](const Label& done) {
    Compare(counter, lead, end);
    a_.jge(done);
  };
  If(skip, body);
}

void Routine::IfAnyBits(Cell cell, int bits, const Body& body) {
  const auto skip = [=, this](const Label& done) {
    WithOperand(cell, [&](const Operand& value) { a_.test(value, bits); });
    a_.jz(done);
  };
  If(skip, body);
}

void Routine::IfNoBits(Cell cell, int bits, const Body& body) {
  const auto skip = [=, this](const Label& done) {
    WithOperand(cell, [&](const Operand& value) { a_.test(value, bits); });
    a_.jnz(done);
  };
  If(skip, body);
}

void Routine::IfTestFailed(const Body& body) {
  Region(Step::Kind::kBeginRare, body);
}

void Routine::ReturnUnlessPositive(Cell cell) {
  if (cell.is_literal() && cell.value > 0) return;
  const Xbyak::Reg64 value = InRegister(cell);
  Scalar([this, value] {
    a_.test(value, value);
    a_.jle(exit_);
  });
}

void Routine::Write(std::span<const Step> steps, Lowering& lowering,
                    std::list<RareRegion>& postponed) {
  for (size_t at = 0; at < steps.size(); ++at) {
    const Step& step = steps[at];
    if (step.kind == Step::Kind::kBeginRare) {
      RareRegion& region = postponed.emplace_back();
      region.body = FirstRegion(steps.subspan(at)).subspan(1);
      lowering.JumpIfTestFailed(region.detour);
      at += region.body.size();
    } else if (step.kind == Step::Kind::kScalar) {
      scalars_[step.immediate]();
    } else {
      lowering.Emit(step);
    }
  }
}

void Routine::Emit() {
  const Allocation allocation =
      Allocate(listing_, a_.vector_registers(), a_.vector_bytes());
  if (allocation.spill_bytes > kMaxSpillBytes) {
    Fail({"the formula keeps too many values at once: ", allocation.spill_bytes,
          " bytes of stack, where the limit is ", kMaxSpillBytes});
  }
  const int spill_offset =
      allocation.spill_bytes == 0
          ? 0
          : frame_.ReserveStack(allocation.spill_bytes, a_.vector_bytes());
  const bool uses_constants =
      std::ranges::any_of(listing_.regs, [](const VirtualReg& reg) {
        return reg.home.base == Memory::kConstants;
      });
  const Xbyak::Reg64 constants =
      uses_constants ? frame_.TakeRegister() : Frame::Scratch();

  frame_.Enter();
  if (uses_constants) {
    a_.lea(constants, a_.ptr[Xbyak::util::rip + a_.constants()]);
  }
  Lowering lowering(a_, constants, spill_offset);
  std::list<RareRegion> postponed;
  Write(allocation.steps, lowering, postponed);
  a_.L(exit_);
  frame_.Return();
  // The list grows as it is walked, where these regions hold others.
  for (RareRegion& region : postponed) {
    lowering.BeginDetour(region.detour);
    Write(region.body, lowering, postponed);
    lowering.EndDetour(region.detour);
  }
  lowering.EmitColdPaths();
}

}  // namespace jitkern::gen
