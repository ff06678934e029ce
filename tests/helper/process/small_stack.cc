#include "tests/helper/process/small_stack.h"

#include <gtest/gtest.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

namespace jitkern::test {
namespace {

constexpr size_t kGuardBytes = 4096;
constexpr size_t kCanaryBytes = 128 << 10;  // more than any frame
constexpr char kCanary = 0x5a;

// The child's exit status.
constexpr int kReturned = 0;
constexpr int kFaultedInGuard = 10;
constexpr int kFaultedElsewhere = 11;

// For the child's fault handler and entry point, which take no arguments.
char* guard = nullptr;
const std::function<void()>* body = nullptr;

void OnFault(int, siginfo_t* info, void*) {
  const char* address = static_cast<char*>(info->si_addr);
  const bool in_guard = address >= guard && address < guard + kGuardBytes;
  _exit(in_guard ? kFaultedInGuard : kFaultedElsewhere);
}

void RunBodyAboveGuard(size_t bytes) {
  std::vector<char> spare(64 << 10);
  const stack_t handler_stack = {spare.data(), 0, spare.size()};
  sigaltstack(&handler_stack, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = OnFault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);

  ucontext_t outer;
  ucontext_t inner;
  getcontext(&inner);
  inner.uc_stack = {guard + kGuardBytes, 0, bytes};
  inner.uc_link = &outer;
  makecontext(
      &inner, [] { (*body)(); }, 0);
  swapcontext(&outer, &inner);
}

}  // namespace

bool FitsOnStack(size_t bytes, const std::function<void()>& call) {
  // Shared, so that the child's writes show here even if it then crashes.
  const size_t size = kCanaryBytes + kGuardBytes + bytes;
  char* canary = static_cast<char*>(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                         MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  std::fill_n(canary, kCanaryBytes, kCanary);
  guard = canary + kCanaryBytes;
  EXPECT_EQ(mprotect(guard, kGuardBytes, PROT_NONE), 0);
  body = &call;

  const pid_t child = fork();
  if (child == 0) {
    RunBodyAboveGuard(bytes);
    _exit(kReturned);
  }
  int status = 0;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  const int outcome = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  EXPECT_TRUE(outcome == kReturned || outcome == kFaultedInGuard)
      << "wait status " << status << " on a stack of " << bytes;
  EXPECT_EQ(kCanaryBytes - std::count(canary, guard, kCanary), 0)
      << "bytes were written below the guard of a stack of " << bytes;
  munmap(canary, size);
  return outcome == kReturned;
}

size_t StackNeed(const std::function<void()>& call) {
  // No divisor of a page, so that frames meet the guard at many offsets.
  constexpr size_t kStep = 1600;
  size_t bytes = kStep;
  while (!FitsOnStack(bytes, call) && !testing::Test::HasFailure()) {
    bytes += kStep;
  }
  return bytes;
}

}  // namespace jitkern::test
