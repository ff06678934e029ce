#include "gen/x86/frame.h"

#include <algorithm>

#include "jit/base/arithmetic.h"
#include "jit/base/error.h"

namespace jitkern::gen {
namespace {

using Xbyak::Operand;
using Xbyak::util::rsp;

constexpr int kWordBytes = 8;
constexpr int kArgumentRegisters[] = {Operand::RDI, Operand::RSI, Operand::RDX,
                                      Operand::RCX, Operand::R8,  Operand::R9};
constexpr int kOtherCallerSaved[] = {Operand::R11, Operand::R10};
constexpr int kCalleeSaved[] = {Operand::R15, Operand::R14, Operand::R13,
                                Operand::R12, Operand::RBP, Operand::RBX};

std::optional<Xbyak::Reg64> RegisterOf(ir::Argument argument) {
  if (argument.integers_before >= std::ssize(kArgumentRegisters)) {
    return std::nullopt;
  }
  return Xbyak::Reg64(kArgumentRegisters[argument.integers_before]);
}

// Where an argument that has no register is, from rsp at the function's entry.
size_t StackOffset(ir::Argument argument) {
  return (1 + argument.integers_before - std::size(kArgumentRegisters)) *
         kWordBytes;
}

}  // namespace

Xbyak::Reg64 Frame::Peek(Assembler& a, ir::Argument argument,
                         const Xbyak::Reg64& spare) {
  if (const auto reg = RegisterOf(argument)) return *reg;
  a.mov(spare, a.ptr[rsp + StackOffset(argument)]);
  return spare;
}

void Frame::CallWithOwn(Assembler& a, const Label& function,
                        std::initializer_list<ir::Argument> arguments) {
  for (const ir::Argument argument : arguments) a.push(Outgoing(argument));
  a.call(function);
  for (auto at = std::rbegin(arguments); at != std::rend(arguments); ++at) {
    a.pop(Outgoing(*at));
  }
}

Xbyak::Reg64 Frame::Outgoing(ir::Argument argument) {
  if (const auto reg = RegisterOf(argument)) return *reg;
  Fail({"internal error: generated code passes no argument on the stack"});
}

Xbyak::Xmm Frame::FloatRegister(ir::Argument argument) {
  return Xbyak::Xmm(argument.floats_before);
}

Frame::Frame(Assembler& a) : a_(a) {
  free_.reserve(16);
  for (const int index : kCalleeSaved) free_.emplace_back(index);
  for (const int index : kOtherCallerSaved) free_.emplace_back(index);
  for (const int index : kArgumentRegisters) free_.emplace_back(index);
}

std::optional<Xbyak::Reg64> Frame::TakeIncoming(ir::Argument argument) {
  const std::optional<Xbyak::Reg64> reg = RegisterOf(argument);
  if (reg) std::erase(free_, *reg);
  return reg;
}

Xbyak::Reg64 Frame::TakeRegister() {
  if (free_.empty()) Fail({"internal error: out of general registers"});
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
  if (stack_bytes_ > 0) AllocateStack();
  for (const auto& [reg, argument] : loads_) LoadArgument(reg, argument);
}

void Frame::AllocateStack() {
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

void Frame::LoadArgument(const Xbyak::Reg64& to, ir::Argument argument) {
  const bool is_int32 = argument.kind == ir::Argument::Kind::kInt32;
  if (const auto reg = RegisterOf(argument)) {
    if (is_int32) return a_.movsxd(to, reg->cvt32());
    if (to != *reg) a_.mov(to, *reg);
    return;
  }
  if (stack_bytes_ > 0) a_.mov(Scratch(), a_.ptr[rsp + saved_rsp_offset_]);
  const Xbyak::RegExp place = (stack_bytes_ > 0 ? Scratch() : rsp) +
                              saved_.size() * kWordBytes +
                              StackOffset(argument);
  is_int32 ? a_.movsxd(to, a_.dword[place]) : a_.mov(to, a_.qword[place]);
}

void Frame::Return() {
  if (stack_bytes_ > 0) a_.mov(rsp, a_.ptr[rsp + saved_rsp_offset_]);
  for (auto reg = saved_.rbegin(); reg != saved_.rend(); ++reg) a_.pop(*reg);
  a_.vzeroupper();
  a_.ret();
}

}  // namespace jitkern::gen
