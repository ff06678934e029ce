#include "tests/support/child.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <exception>

namespace jitkern::test {

std::string InChild(const std::function<void()>& body) {
  constexpr int kSecondsUntilHung = 120;
  const int errors = memfd_create("stderr", 0);
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(kSecondsUntilHung);
    dup2(errors, STDERR_FILENO);
    try {
      body();
    } catch (const std::exception& error) {
      ADD_FAILURE() << "thrown: " << error.what();
    }
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  std::string text(lseek(errors, 0, SEEK_END), '\0');
  EXPECT_EQ(pread(errors, text.data(), text.size(), 0), std::ssize(text));
  close(errors);
  EXPECT_EQ(status, 0) << "the child's wait status; its stderr: " << text;
  return text;
}

}  // namespace jitkern::test
