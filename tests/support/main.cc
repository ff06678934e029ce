// The main() of every suite. Besides GoogleTest's flags it takes
//   --isa=NAME  run on exactly this instruction set
//   --quick     fewer and smaller cases, for emulators
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "helper/cpu.h"
#include "jitkern/runtime.h"
#include "tests/support/flags.h"

namespace jitkern::test {
namespace {

constexpr int kSkipped = 77;  // SKIP_RETURN_CODE in tests/CMakeLists.txt
constexpr char kEmulator[] = "JITKERN_AVX512_EMULATOR";

bool quick = false;

// Replaces this process with the same command under the emulator.
int Emulate(const std::string& emulator, std::vector<char*> command) {
  std::string script = "exec " + emulator + " \"$0\" \"$@\" --quick --emulated";
  std::string shell = "sh";
  std::string flag = "-c";
  command.insert(command.begin(), {shell.data(), flag.data(), script.data()});
  command.push_back(nullptr);
  execvp(command[0], command.data());
  return EXIT_FAILURE;
}

int Main(int argc, char** argv) {
  const std::vector<char*> command(argv, argv + argc);
  testing::InitGoogleTest(&argc, argv);
  bool pinned = false;
  bool emulated = false;
  for (int i = 1; i < argc; ++i) {
    const std::string_view flag = argv[i];
    if (flag.starts_with("--isa=")) {
      setenv("JITKERN_MAX_ISA", argv[i] + flag.find('=') + 1, 1);
      pinned = true;
    } else if (flag == "--quick") {
      quick = true;
    } else if (flag == "--emulated") {
      emulated = true;
    } else if (flag != "--help") {
      std::cerr << "Unknown flag " << flag << "\n";
      return EXIT_FAILURE;
    }
  }

  const Isa wanted = OptionsFromEnvironment().max_isa;
  if (!pinned || DetectCpu().isa >= wanted) return RUN_ALL_TESTS();
  const char* emulator = std::getenv(kEmulator);
  if (!emulated && wanted == Isa::kAvx512 && emulator && *emulator != '\0') {
    return Emulate(emulator, command);
  }
  std::cout << "NOT RUN: this CPU lacks " << to_string(wanted) << ".\n";
  return emulated ? EXIT_FAILURE : kSkipped;
}

}  // namespace

bool Quick() { return quick; }

}  // namespace jitkern::test

int main(int argc, char** argv) { return jitkern::test::Main(argc, argv); }
