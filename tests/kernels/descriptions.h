#ifndef JITKERN_TESTS_KERNELS_DESCRIPTIONS_H_
#define JITKERN_TESTS_KERNELS_DESCRIPTIONS_H_

#include "tests/kernels/trial.h"

namespace jitkern::test {

// How to call a kernel, and what it should compute.
struct Description {
  KernelType kernel;
  void (*describe)(Trial&);
  Agreement agreement = Agreement::kNone;
  bool has_rows = false;
  int widest = 1 << 16;  // the largest n that is worth its time
};

// Throws for a kernel that has none, so that no kernel goes untested.
const Description& DescriptionOf(KernelType kernel);

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_KERNELS_DESCRIPTIONS_H_
