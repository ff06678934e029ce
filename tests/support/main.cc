// The main() of every suite. With --isa=NAME it runs on exactly that
// instruction set, or says that it did not. --detects=NAME demands that this is
// the best set that the CPU is found to have. --no-jit turns code generation
// off.
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <map>
#include <string>

#include "helper/runtime/cpu.h"
#include "jitkern/runtime.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

constexpr int kSkipped = 77;  // SKIP_RETURN_CODE in tests/CMakeLists.txt

// Empty unless given; a flag without a value reads "1".
std::map<std::string, std::string> flags = {
    {"--isa", ""},    {"--quick", ""}, {"--cases", ""},   {"--seed", ""},
    {"--replay", ""}, {"--help", ""},  {"--detects", ""}, {"--no-jit", ""}};

int Main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    const size_t equals = word.find('=');
    const auto flag = flags.find(word.substr(0, equals));
    if (flag == flags.end()) {
      std::cerr << "Unknown flag " << word << "\n";
      return EXIT_FAILURE;
    }
    flag->second = equals == std::string::npos ? "1" : word.substr(equals + 1);
  }
  const bool pinned = !flags.at("--isa").empty();
  if (pinned) setenv("JITKERN_MAX_ISA", flags.at("--isa").c_str(), 1);
  if (!flags.at("--no-jit").empty()) setenv("JITKERN_CODE_BUDGET", "0", 1);

  if (const std::string& known = flags.at("--detects");
      !known.empty() && known != to_string(DetectIsa())) {
    std::cout << "Detected " << to_string(DetectIsa()) << ", not " << known
              << ".\n";
    return EXIT_FAILURE;
  }

  const Isa wanted = OptionsFromEnvironment().max_isa;
  if (!pinned || DetectIsa() >= wanted) return RUN_ALL_TESTS();
  std::cout << "NOT RUN: The " << to_string(wanted)
            << " code was not tested: this CPU lacks it. \"./dev "
            << (wanted == Isa::kAvx512 ? "avx512" : "qemu")
            << "\" tests it on an emulator.\n";
  return kSkipped;
}

}  // namespace

bool Quick() {
#ifdef __SANITIZE_ADDRESS__
  return true;
#else
  return !flags.at("--quick").empty();
#endif
}

int64_t CaseCount(int64_t usual) {
  const std::string& text = flags.at("--cases");
  return text.empty() ? usual : std::stoll(text);
}

uint64_t Seed() {
  const std::string& text = flags.at("--seed");
  return text.empty() ? 1 : std::stoull(text);
}

const std::string& Replay() { return flags.at("--replay"); }

}  // namespace jitkern::test

int main(int argc, char** argv) { return jitkern::test::Main(argc, argv); }
