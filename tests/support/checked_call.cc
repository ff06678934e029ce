#include "tests/support/checked_call.h"

#include <xmmintrin.h>

#include <array>
#include <cstddef>
#include <cstring>

#include "gen/x86/xbyak.h"
#include "tests/support/guarded.h"

namespace jitkern::test {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr size_t kStackBytes = 256 << 10;  // red zones swell every frame
#else
constexpr size_t kStackBytes = 64 << 10;
#endif
constexpr int kInRegisters = 6;
constexpr int kOnStack = 8;
constexpr int kPreserved = 7;
constexpr int kVectorRegisters = 16;

struct State {
  Function function;
  uint64_t integers[kInRegisters + kOnStack];
  uint64_t floats[8];
  std::array<uint64_t, kPreserved> before, after;  // the last is rsp
  uint64_t upper[2];  // the upper halves of ymm0 to ymm15, or-ed
  uint64_t own_stack;
};

class Trampoline : public Xbyak::CodeGenerator {
 public:
  explicit Trampoline(State& state)
      : CodeGenerator(4096, Xbyak::DontSetProtectRWE) {
    const bool avx2 = ActiveIsa() != Isa::kScalar;
    const Xbyak::Reg64 preserved[] = {rbx, rbp, r12, r13, r14, r15, rsp};
    const Xbyak::Reg64 integers[] = {rdi, rsi, rdx, rcx, r8, r9};
    const auto field = [&](const auto& member) {
      return ptr[rax + (reinterpret_cast<const char*>(&member) -
                        reinterpret_cast<const char*>(&state))];
    };

    for (int i = 0; i < 64; ++i) int3();  // UBSan reads before an entry
    entry = getCurr<Function>();
    for (int i = 0; i < kPreserved - 1; ++i) push(preserved[i]);
    mov(rax, reinterpret_cast<uint64_t>(&state));
    mov(field(state.own_stack), rsp);
    if (avx2) vzeroupper();
    for (int i = 0; i < kPreserved; ++i) {
      mov(preserved[i], field(state.before[i]));
    }
    for (int i = 0; i < kInRegisters; ++i) {
      mov(integers[i], field(state.integers[i]));
    }
    for (int i = 0; i < kVectorRegisters; ++i) {
      pcmpeqd(Xbyak::Xmm(i), Xbyak::Xmm(i));
      if (i < 8) movlps(Xbyak::Xmm(i), field(state.floats[i]));
    }
    call(field(state.function));

    mov(rax, reinterpret_cast<uint64_t>(&state));
    for (int i = 0; i < kPreserved; ++i) {
      mov(field(state.after[i]), preserved[i]);
    }
    if (avx2) {
      for (int i = 1; i < kVectorRegisters; ++i) {
        vpor(ymm0, ymm0, Xbyak::Ymm(i));
      }
      vextracti128(field(state.upper), ymm0, 1);
      vzeroupper();
    }
    mov(rsp, field(state.own_stack));
    for (int i = kPreserved - 2; i >= 0; --i) pop(preserved[i]);
    ret();
    setProtectModeRE();
  }

  Function entry;
};

}  // namespace

CallReport CheckedCall(Function function,
                       std::initializer_list<Argument> arguments) {
  constexpr size_t kSpilledBytes = kOnStack * sizeof(uint64_t);
  constexpr unsigned kControlBits = 0xffc0;
  static State state;
  static const auto& trampoline = *new Trampoline(state);
  static const auto& stack =
      *new GuardedBytes(kStackBytes + kSpilledBytes, Guard::kBefore);

  std::memset(state.integers, 0xff, sizeof state.integers);
  std::memset(state.floats, 0xff, sizeof state.floats);
  uint64_t* next_integer = state.integers;
  uint64_t* next_float = state.floats;
  for (const Argument& argument : arguments) {
    *(argument.is_float ? next_float : next_integer)++ = argument.bits;
  }
  std::byte* top = stack.data() + kStackBytes;
  std::memcpy(top, state.integers + kInRegisters, kSpilledBytes);
  for (int i = 0; i < kPreserved; ++i) state.before[i] = 0x5e5e5e5e5e5e5e00 + i;
  state.before.back() = reinterpret_cast<uint64_t>(top);
  state.function = function;

  const unsigned mxcsr = _mm_getcsr();
  trampoline.entry();
  return {.kept_registers = state.after == state.before,
          .kept_mxcsr = ((mxcsr ^ _mm_getcsr()) & kControlBits) == 0,
          .cleared_upper = (state.upper[0] | state.upper[1]) == 0};
}

}  // namespace jitkern::test
