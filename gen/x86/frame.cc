#include "gen/x86/frame.h"

#include <algorithm>

#include "jit/base/arithmetic.h"
#include "jit/base/error.h"

namespace jitkern::gen {
namespace {

using Xbyak::Operand;
using Xbyak::util::rsp;

constexpr int kWordBytes = 8;
constexpr int kArgumentRegisters[Frame::kRegisterArguments] = {
    Operand::RDI, Operand::RSI, Operand::RDX,
    Operand::RCX, Operand::R8,  Operand::R9};
constexpr int kOtherCallerSaved[] = {Operand::R11, Operand::R10};
constexpr int kCalleeSaved[] = {Operand::R15, Operand::R14, Operand::R13,
                                Operand::R12, Operand::RBP, Operand::RBX};

}  // namespace

Xbyak::Reg64 Frame::ArgumentRegister(int index) {
  return Xbyak::Reg64(kArgumentRegisters[index]);
}

Xbyak::Xmm Frame::FloatArgumentRegister(int index) { return Xbyak::Xmm(index); }

Frame::Frame(Assembler& a) : a_(a) {
  free_.reserve(16);
  for (const int index : kCalleeSaved) free_.emplace_back(index);
  for (const int index : kOtherCallerSaved) free_.emplace_back(index);
  for (const int index : kArgumentRegisters) free_.emplace_back(index);
}

Xbyak::Reg64 Frame::TakeArgument(int index) {
  std::erase(free_, ArgumentRegister(index));
  return ArgumentRegister(index);
}

Xbyak::Reg64 Frame::TakeRegister() {
  if (free_.empty()) Fail("internal error: out of general registers");
  const Xbyak::Reg64 reg = free_.back();
  free_.pop_back();
  if (std::ranges::count(kCalleeSaved, reg.getIdx()) > 0) saved_.push_back(reg);
  return reg;
}

Xbyak::Reg64 Frame::TakeSavedRegister() {
  // Those come first.
  std::rotate(free_.begin(), free_.begin() + 1, free_.end());
  return TakeRegister();
}

int Frame::ReserveStack(int bytes, int alignment) {
  const int offset = RoundUp(stack_bytes_, alignment);
  stack_bytes_ = offset + bytes;
  stack_alignment_ = std::max(stack_alignment_, alignment);
  return offset;
}

void Frame::Enter() {
  for (const Xbyak::Reg64& reg : saved_) a_.push(reg);
  if (stack_bytes_ == 0) return;
  saved_rsp_offset_ = ReserveStack(kWordBytes, kWordBytes);
  a_.mov(Scratch(), rsp);
  // Touching every page keeps a large frame from leaping the stack's guard.
  int remaining = stack_bytes_;
  for (; remaining > kPageBytes - stack_alignment_; remaining -= kPageBytes) {
    a_.sub(rsp, kPageBytes);
    a_.test(a_.ptr[rsp], Scratch());
  }
  if (remaining > 0) a_.sub(rsp, remaining);
  a_.and_(rsp, -stack_alignment_);
  a_.mov(a_.ptr[rsp + saved_rsp_offset_], Scratch());
}

Xbyak::RegExp Frame::StackArgument(int index) {
  const size_t offset =
      (saved_.size() + 1 + index - kRegisterArguments) * kWordBytes;
  if (stack_bytes_ == 0) return rsp + offset;
  a_.mov(Scratch(), a_.ptr[rsp + saved_rsp_offset_]);
  return Scratch() + offset;
}

void Frame::Return() {
  if (stack_bytes_ > 0) a_.mov(rsp, a_.ptr[rsp + saved_rsp_offset_]);
  for (auto reg = saved_.rbegin(); reg != saved_.rend(); ++reg) a_.pop(*reg);
  a_.vzeroupper();
  a_.ret();
}

}  // namespace jitkern::gen
