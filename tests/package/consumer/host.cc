// An outside program that chooses no C++ standard, and may be built without
// exceptions. Loading jitkern must leave its floating-point state alone.
#include <jitkern/catalog.h>
#include <jitkern/gemm.h>
#include <jitkern/graph.h>
#include <xmmintrin.h>

#include <cstdio>

int main() {
  constexpr unsigned kFlushToZero = 1 << 15;
  constexpr unsigned kDenormalsAreZero = 1 << 6;
  if ((_mm_getcsr() & (kFlushToZero | kDenormalsAreZero)) != 0) {
    std::puts("Loading jitkern made this process flush subnormals.");
    return 1;
  }

  float values[] = {-1, 2};
  const jitkern::Tensor x(values, jitkern::DType::kF32, {2});
  const bool works = jitkern::Call("relu", {x}, {x}).ok() && values[0] == 0;
  // The library throws and catches this error inside.
  const bool refuses = jitkern::Call("no_such_kernel", {x}, {x}).code() ==
                       jitkern::StatusCode::kNotFound;
  return works && refuses ? 0 : 1;
}
