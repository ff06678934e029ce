#ifndef JITKERN_TESTS_HELPER_PROCESS_FIXTURE_H_
#define JITKERN_TESTS_HELPER_PROCESS_FIXTURE_H_

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "helper/runtime/cpu.h"

namespace jitkern::test {

// This suite uses the library in child processes only, so each starts afresh.
class Process : public testing::Test {
 protected:
  void SetUp() override {
    if (DetectIsa() == Isa::kScalar) GTEST_SKIP() << "nothing is generated";
    for (const char* name :
         {"JITKERN_MAX_ISA", "JITKERN_CODE_BUDGET", "JITKERN_VERBOSE",
          "JITKERN_DUMP", "JITKERN_PERF_MAP"}) {
      unsetenv(name);
    }
    folder_ = testing::TempDir() + "jitkern-XXXXXX";
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
  }

  void TearDown() override { std::filesystem::remove_all(folder_); }

  static std::string Read(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
  }

  std::string folder_;  // empty, and the test's own
};

}  // namespace jitkern::test

#endif  // JITKERN_TESTS_HELPER_PROCESS_FIXTURE_H_
