#include "gen/x86/lowering.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "gen/ir/allocator.h"
#include "gen/x86/conversions.h"
#include "jit/base/error.h"

namespace jitkern::gen {
namespace {

using ir::Op;
using Kind = Step::Kind;
using Xbyak::Xmm;
using Xbyak::util::k2;  // for WordMask()
using Xbyak::util::k3;  // from kCompare to the next step

// Shuffle controls that exchange neighbours, or neighbouring pairs, among four.
constexpr uint8_t kSwapSingles = 0xb1;
constexpr uint8_t kSwapPairs = 0x4e;

Xmm Low(const Xmm& reg) { return Xmm(reg.getIdx()); }

uint8_t Predicate(Op op) {
  switch (op) {
    case Op::kIfLess:
      return 0x11;
    case Op::kIfLessOrEqual:
      return 0x12;
    case Op::kIfEqual:
      return 0x00;
    default:
      return 0x03;  // unordered
  }
}

void Compute(Assembler& a, const Step& step, const Xmm& result,
             const Xmm& first, const Xbyak::Operand& second) {
  const bool wide = a.is_double();
  const auto bits = static_cast<uint8_t>(step.immediate);
  switch (step.op) {
    case Op::kAdd:
      return JITKERN_TYPED(a, vaddp, result, first, second);
    case Op::kSub:
      return JITKERN_TYPED(a, vsubp, result, first, second);
    case Op::kMul:
      return JITKERN_TYPED(a, vmulp, result, first, second);
    case Op::kDiv:
      return JITKERN_TYPED(a, vdivp, result, first, second);
    case Op::kMin:
      return JITKERN_TYPED(a, vminp, result, first, second);
    case Op::kMax:
      return JITKERN_TYPED(a, vmaxp, result, first, second);
    case Op::kLdexp:
      return JITKERN_TYPED(a, vscalefp, result, first, second);
    case Op::kSqrt:
      return JITKERN_TYPED(a, vsqrtp, result, first);
    case Op::kAnd:
      return a.vandps(result, first, second);
    case Op::kAndNot:
      return a.vandnps(result, first, second);
    case Op::kOr:
      return a.vorps(result, first, second);
    case Op::kXor:
      return a.vxorps(result, first, second);
    case Op::kAddBits:
      return wide ? a.vpaddq(result, first, second)
                  : a.vpaddd(result, first, second);
    case Op::kSubBits:
      return wide ? a.vpsubq(result, first, second)
                  : a.vpsubd(result, first, second);
    case Op::kShiftLeft:
      return wide ? a.vpsllq(result, first, bits)
                  : a.vpslld(result, first, bits);
    case Op::kShiftRight:
      return wide ? a.vpsrlq(result, first, bits)
                  : a.vpsrld(result, first, bits);
    case Op::kLookup:
      return a.vpermps(Wide(result), Wide(first), second);
    default:
      Fail({"internal error: no instruction for op ",
            static_cast<int>(step.op)});
  }
}

void LoadElement(Assembler& a, const Step& step, const Xmm& result,
                 const Xmm& others, const Xbyak::Address& from) {
  switch (ElementBytes(step.type)) {
    case 1:
      return a.vpinsrb(result, others, from, step.immediate);
    case 2:
      return a.vpinsrw(result, others, from, step.immediate);
    case 4:
      return a.vpinsrd(result, others, from, step.immediate);
    default:
      return a.vpinsrq(result, others, from, step.immediate);
  }
}

void StoreElement(Assembler& a, const Step& step, const Xmm& value,
                  const Xbyak::Address& to) {
  switch (ElementBytes(step.type)) {
    case 1:
      return a.vpextrb(to, value, step.immediate);
    case 2:
      return a.vpextrw(to, value, step.immediate);
    case 4:
      return a.vpextrd(to, value, step.immediate);
    default:
      return a.vpextrq(to, value, step.immediate);
  }
}

void InsertChunk(Assembler& a, const Xmm& result, const Xmm& others,
                 const Xbyak::Operand& chunk, int index) {
  const Xmm low(chunk.getIdx());
  const Xbyak::Operand& source = chunk.isMEM() ? chunk : low;
  a.avx512() ? a.vinsertf32x4(Wide(result), Wide(others), source, index)
             : a.vinsertf128(Wide(result), Wide(others), source, index);
}

void FromInteger(Assembler& a, const Xmm& result, const Xbyak::Reg64& integer) {
  const Xmm low = Low(result);
  a.vxorps(low, low, low);  // the conversion would wait for the old contents
  JITKERN_TYPED(a, vcvtsi2s, low, low, integer);
  JITKERN_TYPED(a, vbroadcasts, Wide(result), low);
}

void FromFloatArgument(Assembler& a, const Xmm& result, const Xmm& argument) {
  if (!a.is_double()) return a.vbroadcastss(result, argument);
  a.vcvtss2sd(Low(result), argument, argument);
  a.vbroadcastsd(Wide(result), Low(result));
}

void SwapNeighbours(Assembler& a, const Xmm& result, const Xmm& value,
                    int bytes) {
  if (bytes < 16) {
    return a.vshufps(result, value, value,
                     bytes == 8 ? kSwapPairs : kSwapSingles);
  }
  const Xbyak::Ymm wide = Wide(value);
  if (!a.avx512()) return a.vperm2f128(Wide(result), wide, wide, 1);
  a.vshuff32x4(Wide(result), wide, wide,
               bytes == 32 ? kSwapPairs : kSwapSingles);
}

}  // namespace

Xbyak::RegExp AddressOf(const Memory& memory) {
  const Xbyak::RegExp place =
      Xbyak::Reg64(memory.base) + int64_t{memory.displacement};
  if (memory.index == Memory::kNowhere) return place;
  return place + Xbyak::Reg64(memory.index) * memory.scale;
}

Xbyak::RegExp Lowering::Place(const Memory& memory) const {
  const int64_t displacement = memory.displacement;
  if (memory.base == Memory::kConstants) return constants_ + displacement;
  if (memory.base == Memory::kSpills) {
    return Xbyak::util::rsp + (spill_offset_ + displacement);
  }
  return AddressOf(memory);
}

Xbyak::Opmask Lowering::WordMask(int words) {
  if (words == Step::kTailMask) return TailMask();
  if (std::exchange(word_mask_, words) != words) {
    const uint8_t bytes[] = {static_cast<uint8_t>(words),
                             static_cast<uint8_t>(words >> 8)};
    a_.kmovw(k2,
             a_.ptr[Xbyak::util::rip + a_.constants() + a_.AddConstant(bytes)]);
  }
  return k2;
}

Xbyak::Opmask Lowering::FirstBytesMask(int bytes) {
  return WordMask(bytes == Step::kTailMask ? bytes : (1 << bytes / 4) - 1);
}

void Lowering::Emit(const Step& step) {
  if (IsFusedMultiply(step)) return FusedMultiply(step);
  Reg first_index = step.inputs[0];
  Reg second_index = step.inputs[1];
  if (first_index == kInMemory) std::swap(first_index, second_index);
  const Xmm result = a_.Vector(std::max(step.result, 0));
  const Xmm first = a_.Vector(std::max(first_index, 0));
  if (second_index == kInMemory) {
    return Emit(step, result, first, a_.ptr[Place(step.memory)]);
  }
  Emit(step, result, first, a_.Vector(std::max(second_index, 0)));
}

void Lowering::Emit(const Step& step, const Xmm& result, const Xmm& first,
                    const Xbyak::Operand& second) {
  switch (step.kind) {
    case Kind::kCompute:
      return Compute(a_, step, result, first, second);
    case Kind::kCopy:
      if (second.isMEM()) return a_.vmovups(result, second);
      if (result != first) a_.vmovaps(result, first);
      return;
    case Kind::kLoad:
      if (step.memory.base == Memory::kZero) {
        return a_.vxorps(Low(result), Low(result), Low(result));
      }
      return Load(result, Place(step.memory), step.immediate);
    case Kind::kStore:
      return Store(first, Place(step.memory), step.immediate);
    case Kind::kBroadcast:
      return JITKERN_TYPED(a_, vbroadcasts, Wide(result),
                           a_.ptr[Place(step.memory)]);
    case Kind::kFromInteger:
      return FromInteger(a_, result, Xbyak::Reg64(step.immediate));
    case Kind::kFromFloatArgument:
      return FromFloatArgument(a_, result, Xmm(step.immediate));
    case Kind::kSpread:
      return JITKERN_TYPED(a_, vbroadcasts, Wide(result), Low(first));
    case Kind::kWiden:
      return EmitWiden(a_, result, first, step.type);
    case Kind::kNarrow:
      return EmitNarrow(a_, result, first, step.type);
    case Kind::kLoadElement:
      return LoadElement(a_, step, Low(result), Low(first),
                         a_.ptr[Place(step.memory)]);
    case Kind::kStoreElement:
      return StoreElement(a_, step, Low(first), a_.ptr[Place(step.memory)]);
    case Kind::kInsertChunk:
      return InsertChunk(a_, result, first, second, step.immediate);
    case Kind::kExtractChunk:
      return a_.avx512()
                 ? a_.vextractf32x4(Low(result), Wide(first), step.immediate)
                 : a_.vextractf128(Low(result), Wide(first), step.immediate);
    case Kind::kSwapNeighbours:
      return SwapNeighbours(a_, result, first, step.immediate);
    case Kind::kCompare:
      return a_.avx512() ? JITKERN_TYPED(a_, vcmpp, k3, first, second,
                                         Predicate(step.op))
                         : JITKERN_TYPED(a_, vcmpp, result, first, second,
                                         Predicate(step.op));
    case Kind::kCompareFurther:
      return JITKERN_TYPED(a_, vcmpp, k3 | k3, first, second,
                           Predicate(step.op));
    case Kind::kTestAll:
      if (!a_.avx512()) return a_.vtestps(first, second);
      return a_.is_double() ? a_.kortestb(k3, k3) : a_.kortestw(k3, k3);
    case Kind::kBlend:
      return a_.avx512()
                 ? JITKERN_TYPED(a_, vblendmp, result | k3, first, second)
                 : JITKERN_TYPED(a_, vblendvp, result, first, second,
                                 a_.Vector(step.inputs[2]));
    case Kind::kBlendWords:
      return a_.avx512() ? a_.vblendmps(result | WordMask(step.immediate),
                                        first, second)
                         : a_.vblendps(result, first, second, step.immediate);
    case Kind::kNanIfAny:
      return NanIfAny(result, first, second);
    case Kind::kBeginIf:
    case Kind::kBeginRare:
    case Kind::kReplace:
    case Kind::kScalar:
      return;
    case Kind::kBeginLoop:
    case Kind::kEnd:
      return word_mask_.reset();  // paths join here
  }
}

// The instruction overwrites one of its operands, and only its last may be in
// memory; its three forms differ in which of them is the addend.
void Lowering::FusedMultiply(const Step& step) {
  auto [a, b, c] = step.inputs;
  const Xmm result = a_.Vector(step.result);
  const auto memory = [&] { return a_.ptr[Place(step.memory)]; };
  if (a != step.result && b != step.result && c != step.result) {
    Reg& copied = a == kInMemory ? a : b == kInMemory ? b : c;
    copied == kInMemory ? a_.vmovups(result, memory())
                        : a_.vmovaps(result, a_.Vector(copied));
    copied = step.result;
  }
  const auto emit = [&](auto form, Reg middle, Reg last) {
    last == kInMemory ? form(a_.Vector(middle), memory())
                      : form(a_.Vector(middle), a_.Vector(last));
  };
#define JITKERN_FORM(order)                               \
  [&](const Xmm& y, const Xbyak::Operand& z) {            \
    if (step.op == Op::kFma)                              \
      JITKERN_TYPED(a_, vfmadd##order##p, result, y, z);  \
    if (step.op == Op::kFms)                              \
      JITKERN_TYPED(a_, vfmsub##order##p, result, y, z);  \
    if (step.op == Op::kFnma)                             \
      JITKERN_TYPED(a_, vfnmadd##order##p, result, y, z); \
  }
  if (a == kInMemory || (b == step.result && c != b)) std::swap(a, b);
  if (c == step.result) return emit(JITKERN_FORM(231), a, b);
  if (b == kInMemory) return emit(JITKERN_FORM(132), c, b);
  emit(JITKERN_FORM(213), b, c);
#undef JITKERN_FORM
}

// AVX2 goes by pieces: its masked moves are slow on AMD and fault under QEMU.
void Lowering::Load(const Xmm& result, const Xbyak::RegExp& from, int bytes) {
  if (bytes == 4) return a_.vmovss(Low(result), a_.ptr[from]);
  if (bytes == 8) return a_.vmovsd(Low(result), a_.ptr[from]);
  if (bytes > 0 && std::has_single_bit(static_cast<unsigned>(bytes))) {
    return a_.vmovups(a_.Vector(result.getIdx(), bytes), a_.ptr[from]);
  }
  if (a_.avx512()) {
    return a_.vmovups(result | FirstBytesMask(bytes) | a_.T_z, a_.ptr[from]);
  }
  if (bytes == 12) {
    Load(result, from, 8);
    return a_.vinsertps(Low(result), Low(result), a_.ptr[from + 8], 2 << 4);
  }
  Load(result, from + 16, bytes - 16);
  a_.vinsertf128(Wide(result), Wide(result), Low(result), 1);
  a_.vinsertf128(Wide(result), Wide(result), a_.ptr[from], 0);
}

// On AVX2 a partial store is at most 16 bytes.
void Lowering::Store(const Xmm& value, const Xbyak::RegExp& to, int bytes) {
  if (bytes == 4) return a_.vmovss(a_.ptr[to], Low(value));
  if (bytes == 8) return a_.vmovsd(a_.ptr[to], Low(value));
  if (bytes > 0 && std::has_single_bit(static_cast<unsigned>(bytes))) {
    return a_.vmovups(a_.ptr[to], a_.Vector(value.getIdx(), bytes));
  }
  if (a_.avx512()) return a_.vmovups(a_.ptr[to] | FirstBytesMask(bytes), value);
  Store(value, to, 8);
  a_.vextractps(a_.ptr[to + 8], Low(value), 2);
}

void Lowering::NanIfAny(const Xmm& result, const Xmm& value,
                        const Xbyak::Operand& comparison) {
  a_.avx512() ? a_.kortestw(k3, k3)
              : a_.vtestps(a_.Vector(comparison.getIdx()), comparison);
  if (result != value) a_.vmovaps(result, value);
  ColdPath& path = cold_paths_.emplace_back();
  path.reg = result.getIdx();
  a_.jnz(path.entry);
  a_.L(path.back);
}

void Lowering::JumpIfTestFailed(Detour& detour) {
  detour.word_mask = word_mask_;
  a_.jnc(detour.entry);
  a_.L(detour.back);
}

void Lowering::BeginDetour(Detour& detour) {
  a_.L(detour.entry);
  word_mask_ = detour.word_mask;
}

void Lowering::EndDetour(const Detour& detour) {
  if (detour.word_mask) WordMask(*detour.word_mask);
  a_.jmp(detour.back);
}

void Lowering::EmitColdPaths() {
  for (ColdPath& path : cold_paths_) {
    const Xmm nan = a_.Vector(path.reg);  // all ones
    a_.L(path.entry);
    a_.avx512() ? a_.vpternlogd(nan, nan, nan, 0xff)
                : a_.vpcmpeqd(nan, nan, nan);
    a_.jmp(path.back);
  }
}

}  // namespace jitkern::gen
