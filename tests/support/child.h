#ifndef JITKERN_TESTS_SUPPORT_CHILD_H_
#define JITKERN_TESTS_SUPPORT_CHILD_H_

#include <functional>
#include <string>

namespace jitkern::test {

// Runs `body` in a forked process, and returns what it wrote to stderr. The
// test fails if the child fails an expectation, throws, crashes or hangs.
std::string InChild(const std::function<void()>& body);

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_SUPPORT_CHILD_H_
