// The place of each row's maximum: (x, index, n, rows).
#include "gen/kernels/kernels.h"
#include "gen/x86/entry.h"
#include "gen/x86/frame.h"
#include "jit/math/statistics.h"

namespace jitkern::gen {
namespace {

using Xbyak::Label;
using Xbyak::Reg64;

// Up to this, ranking every column costs less than a mispredicted search.
constexpr int64_t kWidestRanked = 256;

// Stores where in x the maximum first is, to which argument 3 points.
void EmitSearch(Assembler& a) {
  const Reg64 x = Frame::ArgumentRegister(0);
  const Reg64 n = Frame::ArgumentRegister(2);
  const Reg64 i = Frame::Scratch();
  const Reg64 end = Frame::SpareAtEntry();
  const int bytes = a.element_bytes();
  const Xbyak::Ymm max(0);
  const Xbyak::Ymm hits(1);
  const Xbyak::Ymm more_hits(2);
  const Xbyak::Address stored = a.ptr[Frame::ArgumentRegister(3)];
  a.is_double() ? a.vbroadcastsd(max, stored) : a.vbroadcastss(max, stored);

  // Skips vectors that are wholly below the maximum, which none is of a NaN.
  const int lanes = max.getBit() / 8 / bytes;
  a.xor_(i, i);
  for (const int count : {4, 1}) {
    Label next;
    Label stop;
    a.L(next);
    a.lea(end, a.ptr[i + count * lanes]);
    a.cmp(end, n);
    a.jg(stop);
    for (int j = 0; j < count; ++j) {
      const Xbyak::Address values = a.ptr[x + i * bytes + j * lanes * bytes];
      const Xbyak::Ymm& result = j == 0 ? hits : more_hits;
      a.is_double() ? a.vcmpngtpd(result, max, values)
                    : a.vcmpngtps(result, max, values);
      if (j > 0) a.vorps(hits, hits, more_hits);
    }
    a.vtestps(hits, hits);
    a.jnz(stop);
    a.mov(i, end);
    a.jmp(next);
    a.L(stop);
  }

  // An element that is NaN or equals the maximum is sure to come.
  const Xbyak::Xmm value(1);
  const auto compare = [&](const Xbyak::Xmm& other) {
    a.is_double() ? a.vucomisd(value, other) : a.vucomiss(value, other);
  };
  Label next;
  Label found;
  a.dec(i);
  a.L(next);
  a.inc(i);
  a.is_double() ? a.vmovsd(value, a.ptr[x + i * bytes])
                : a.vmovss(value, a.ptr[x + i * bytes]);
  compare(value);
  a.jp(found);
  compare(Xbyak::Xmm(max.getIdx()));
  a.jp(next);
  a.jne(next);
  a.L(found);
  a.mov(a.dword[Frame::ArgumentRegister(1)], i.cvt32());
  a.vzeroupper();
}

void EmitWideRow(Assembler& a, const Key& key) {
  const auto find_max = [&](Builder& b) {
    b.Columns(Width(b, key, 2));
    b.Store(b.Scalar(b.Pointer(3)), RowMax(b.Load(b.Row(b.Pointer(0)))));
  };
  a.push(Frame::Scratch());  // room for the maximum
  a.mov(Frame::ArgumentRegister(3), Xbyak::util::rsp);
  RunInTurn(
      a, 4, [&] { Define(a, find_max); },
      [&] {
        EmitSearch(a);
        a.pop(Frame::Scratch());
        a.ret();
      });
}

}  // namespace

void EmitArgMax(Assembler& a, const Key& key) {
  if (key.width != Key::kAnyWidth && key.width <= kWidestRanked) {
    return Define(a, [&](Builder& b) {
      b.Rows(b.Int(3)).Columns(key.width);
      const Value x = b.Load(b.Matrix(b.Pointer(0)));
      const Value rank = math::ArgMaxRank(x, RowMax(x), b.ColumnIndex());
      b.Store({.base = b.Pointer(1), .row_stride = 1, .holds_int32 = true},
              key.width == 0 ? b.Constant(-1) : 0.0 - FastRowMax(rank));
    });
  }
  const Reg64 x = Frame::ArgumentRegister(0);
  const Reg64 n = Frame::ArgumentRegister(2);
  a.movsxd(n, n.cvt32());
  Repeat(
      a, 3, [&] { EmitWideRow(a, key); },
      [&] {
        a.lea(x, a.ptr[x + n * a.element_bytes()]);
        a.add(Frame::ArgumentRegister(1), sizeof(int));
      });
}

}  // namespace jitkern::gen
