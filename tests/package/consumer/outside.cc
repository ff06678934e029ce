// An outside program, in C++11 and Paddle-Lite's spelling, that has an Xbyak of
// its own. It prints a hash of each result, which no way of building or linking
// the library may change.
#include <jitkern/kernels.h>

// These change the layout and the behaviour of Xbyak's classes.
#define XBYAK_NO_EXCEPTION
#define XBYAK_DONT_USE_MMAP_ALLOCATOR
#include <xbyak/xbyak.h>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <vector>

static_assert(__cplusplus == 201103L, "jitkern changed its user's standard");

namespace jit = jitkern;

namespace {

struct CPUPlace {};
const int kLength = 1001;

struct Seven : Xbyak::CodeGenerator {
  Seven() {
    mov(eax, 7);
    ret();
  }
};

// Made and read as bits, since this file may be compiled with -ffast-math.
std::vector<float> Inputs(bool special) {
  std::vector<uint32_t> bits(kLength);
  for (uint32_t i = 0; i < kLength; ++i) {
    bits[i] = (i << 31) | (0x3d000000 + i * 0x12345);
  }
  if (special) {
    bits[3] = bits[kLength - 1] = 0x7fc00000;  // NaN
    bits[5] = 0x7f800000;                      // +inf
    bits[7] = 0xff800000;                      // -inf
  }
  std::vector<float> x(kLength);
  std::memcpy(x.data(), bits.data(), sizeof(float) * kLength);
  return x;
}

template <class Tuple, class... Rest>
void Print(bool special, Rest... rest) {
  const std::vector<float> x = Inputs(special);
  for (const auto& candidate :
       jit::GetAllCandidateFuncsWithTypes<Tuple, CPUPlace>(kLength)) {
    std::vector<float> y(kLength);
    candidate.second(x.data(), y.data(), kLength, rest...);
    uint32_t hash = 0;
    for (const float& value : y) {
      uint32_t bits;
      std::memcpy(&bits, &value, sizeof bits);
      hash = hash * 31 + ((bits & 0x7fffffff) > 0x7f800000 ? 1 : bits);
    }
    std::printf("%s %s %08x\n", jit::to_string(Tuple::kernel_type),
                candidate.first.c_str(), hash);
  }
}

}  // namespace

int main() {
  std::printf("own Xbyak: %d\n", Seven().getCode<int (*)()>()());
  for (const bool special : {false, true}) {
    Print<jit::VReluTuple<float>>(special);
    Print<jit::VExpTuple<float>>(special);
    Print<jit::VSigmoidTuple<float>>(special);
    Print<jit::VTanhTuple<float>>(special);
    Print<jit::VGeluTuple<float>>(special);
    Print<jit::HSumTuple<float>>(special);
    Print<jit::HMaxTuple<float>>(special);
    Print<jit::SoftmaxTuple<float>>(special, 1, 1);
  }
  try {
    jit::KernelFuncs<jit::VAddTuple<float>, CPUPlace>::Cache().At(-1);
  } catch (const jit::Error& error) {
    std::puts(error.what());
    return 0;
  }
  return 1;
}
