// The dump command.
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <iostream>

#include "cli/commands.h"
#include "gen/generate.h"
#include "helper/runtime/runtime.h"
#include "jit/base/error.h"

namespace jitkern::cli {
namespace {

void Write(const gen::MachineCode& code, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(code.bytes.data()),
             static_cast<std::streamsize>(code.instruction_bytes));
  file.close();
  if (!file) Fail({"cannot write to ", path, ": ", std::strerror(errno)});
}

void Disassemble(const gen::MachineCode& code) {
  // A file in memory, which objdump inherits and nobody has to remove.
  const std::string path = Concat("/dev/fd/", memfd_create("code", 0));
  Write(code, path);
  const char* command[] = {"objdump",       "-D",      "-bbinary",
                           "-mi386:x86-64", "-Mintel", "--no-show-raw-insn",
                           path.c_str(),    nullptr};
  pid_t child = 0;
  int status = 0;
  if (posix_spawnp(&child, command[0], nullptr, nullptr,
                   const_cast<char**>(command), environ) != 0 ||
      waitpid(child, &status, 0) < 0 ||
      (WIFEXITED(status) && WEXITSTATUS(status) != 0)) {
    Fail(
        {"cannot run objdump; install binutils, or save the code with -o "
         "FILE"});
  }
}

}  // namespace

void Dump(const Request& request, std::optional<Isa> isa,
          const std::string& path) {
  Target target = GetRuntime().target;
  target.isa = isa.value_or(target.isa);
  if (target.isa == Isa::kScalar) {
    Fail({"no code is generated without AVX2; name an --isa"});
  }
  const Key key = KeyOf(request);
  const gen::MachineCode code = gen::Generate(key, target);
  if (!path.empty()) Write(code, path);
  std::cout << jitkern::Describe(key) << " for " << to_string(target.isa)
            << ": " << code.instruction_bytes << " bytes of instructions, "
            << code.bytes.size() - code.instruction_bytes << " of constants"
            << std::endl;
  if (path.empty()) Disassemble(code);
}

}  // namespace jitkern::cli
