#include "gen/x86/entry.h"

#include "gen/x86/frame.h"
#include "jit/base/error.h"

namespace jitkern::gen {
namespace {

using Xbyak::Reg64;

constexpr int kIndexBytes = sizeof(int64_t);

// Follows a conditional jump to `other`. The likelier function, for which the
// condition is `first`, comes first and needs no jump.
void EmitBoth(Assembler& a, Label& other, bool first,
              const std::function<void(bool)>& emit_function) {
  emit_function(first);
  a.StartFunction(other);
  emit_function(!first);
}

// Jumps to `bad` unless 0 <= indices[i] < height for each i below `count`,
// which is overwritten. The maxima of the indices' 32-bit halves bound them
// all, and only if that bound is too high are they compared one by one.
void ScanIndices(Assembler& a, const Reg64& indices, const Reg64& count,
                 const Reg64& height, const std::function<void()>& reload,
                 const Label& bad) {
  constexpr int kPerVector = 4;
  const Xbyak::Ymm bound(0);
  const Xbyak::Ymm limit(1);
  Label vectors;
  Label singles;
  Label exact;
  Label done;
  a.test(height, height);
  a.js(bad);
  a.sub(count, 2 * kPerVector);
  a.jl(exact, Assembler::T_SHORT);
  a.vmovdqu(bound, a.ptr[indices]);
  a.vpmaxud(bound, bound, a.ptr[indices + kPerVector * kIndexBytes]);
  a.L(vectors);
  a.vpmaxud(bound, bound, a.ptr[indices + count * kIndexBytes]);
  a.vpmaxud(bound, bound,
            a.ptr[indices + count * kIndexBytes + kPerVector * kIndexBytes]);
  a.sub(count, 2 * kPerVector);
  a.jg(vectors, Assembler::T_SHORT);
  // A good bound is not negative, and bound - height is.
  a.vmovq(Xbyak::Xmm(limit.getIdx()), height);
  a.vpbroadcastq(limit, Xbyak::Xmm(limit.getIdx()));
  a.vpsubq(limit, bound, limit);
  a.vpandn(bound, bound, limit);
  a.vmovmskpd(count.cvt32(), bound);
  a.cmp(count.cvt32(), (1 << kPerVector) - 1);
  a.je(done, Assembler::T_SHORT);

  a.L(exact);
  reload();
  a.L(singles);
  a.dec(count);
  a.js(done, Assembler::T_SHORT);
  a.cmp(a.qword[indices + count * kIndexBytes], height);
  a.jb(singles, Assembler::T_SHORT);
  a.jmp(bad);
  a.L(done);
}

}  // namespace

void BranchOnInt(Assembler& a, Int argument, int value,
                 const std::function<void(bool)>& emit_function) {
  a.cmp(Frame::Peek(a, argument, Frame::Scratch()).cvt32(), value);
  Label other;
  a.jne(other);
  EmitBoth(a, other, true, emit_function);
}

void BranchOnPointer(Assembler& a, Array argument,
                     const std::function<void(bool)>& emit_function) {
  const Reg64 pointer = Frame::Peek(a, argument, Frame::Scratch());
  a.test(pointer, pointer);
  Label other;
  a.jz(other);
  EmitBoth(a, other, false, emit_function);
}

void BranchOnField(Assembler& a, ir::Argument pointer, int64_t offset,
                   int bytes, int limit,
                   const std::function<void(bool)>& emit_function) {
  const Xbyak::RegExp field =
      Frame::Peek(a, pointer, Frame::Scratch()) + offset;
  a.cmp(bytes == 4 ? a.dword[field] : a.qword[field], limit);
  Label other;
  a.jg(other);
  EmitBoth(a, other, false, emit_function);
}

void RunInTurn(Assembler& a, std::initializer_list<ir::Argument> arguments,
               const std::function<void()>& emit_first,
               const std::function<void()>& emit_second) {
  Label first;
  Frame::CallWithOwn(a, first, arguments);
  emit_second();
  a.StartFunction(first);
  emit_first();
}

void GuardIndices(Assembler& a, const IndexArray& array,
                  const std::function<void()>& emit_function) {
  const Reg64 count = Frame::Scratch();
  const Reg64 height = Frame::SpareAtEntry(0);
  const Reg64 indices = Frame::Peek(a, array.indices, Frame::SpareAtEntry(1));
  const auto load_fields = [&] {
    const Reg64 attr = Frame::Peek(a, array.attr, height);
    a.mov(count, a.qword[attr + array.count_field]);
    if (array.count_factor_field) {
      a.imul(count, a.qword[attr + *array.count_factor_field]);
    }
    a.mov(height, a.qword[attr + array.height_field]);
  };
  Label bad;
  load_fields();
  ScanIndices(a, indices, count, height, load_fields, bad);
  emit_function();

  // A KernelType is passed as an int.
  const auto [to_kernel, to_indices, to_count, to_height] =
      kArguments<void (*)(int, const int64_t*, int64_t, int64_t)>;
  a.L(bad);
  a.vzeroupper();
  load_fields();
  a.mov(Frame::Outgoing(to_indices), indices);
  a.mov(Frame::Outgoing(to_kernel), array.kernel);
  a.mov(Frame::Outgoing(to_count), count);
  a.mov(Frame::Outgoing(to_height), height);
  a.mov(Frame::Scratch(), reinterpret_cast<uintptr_t>(&CheckIndices));
  a.jmp(Frame::Scratch());
}

}  // namespace jitkern::gen
