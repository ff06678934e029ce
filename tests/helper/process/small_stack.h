// Runs code on a small stack, laid out as a thread's or a fiber's is: one guard
// page below it, and someone else's memory below that.
#ifndef JITKERN_TESTS_HELPER_PROCESS_SMALL_STACK_H_
#define JITKERN_TESTS_HELPER_PROCESS_SMALL_STACK_H_

#include <cstddef>
#include <functional>

namespace jitkern::test {

// Whether `call` returns on a stack of `bytes`, in a forked process. The test
// fails if it writes below the guard page, or faults anywhere but in it.
bool FitsOnStack(size_t bytes, const std::function<void()>& call);

// Tries ever larger stacks, and returns the first size on which `call` fits.
size_t StackNeed(const std::function<void()>& call);

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_HELPER_PROCESS_SMALL_STACK_H_
