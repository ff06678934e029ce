#include "helper/diagnostics.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "jit/error.h"

namespace jitkern {
namespace {

// The place where perf looks. A forked child gets a map of its own.
std::string PerfMapPath() { return Concat("/tmp/perf-", getpid(), ".map"); }

std::string CannotWrite(const char* variable, const std::string& path,
                        int error) {
  return Concat(variable, ": cannot write to ", path, ": ",
                std::generic_category().message(error));
}

void CloseOrReport(std::ofstream& file, const char* variable,
                   const std::string& path) {
  file.close();
  if (file) return;
  std::fprintf(stderr, "jitkern: %s\n",
               CannotWrite(variable, path, errno).c_str());
}

}  // namespace

void PrepareOutputs(const Options& options) {
  if (const std::string& folder = options.dump_folder; !folder.empty()) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error || access(folder.c_str(), W_OK | X_OK) != 0) {
      Fail(CannotWrite("JITKERN_DUMP", folder, error ? error.value() : errno));
    }
  }
  if (options.perf_map && !std::ofstream(PerfMapPath(), std::ios::app)) {
    Fail(CannotWrite("JITKERN_PERF_MAP", PerfMapPath(), errno));
  }
}

void RecordCode(const Options& options, const std::string& name,
                const gen::MachineCode& code, const void* entry) {
  if (!options.dump_folder.empty()) {
    const std::string path = Concat(options.dump_folder, "/", name, ".bin");
    std::ofstream file(path, std::ios::binary);
    file.write(reinterpret_cast<const char*>(code.bytes.data()),
               static_cast<std::streamsize>(code.instruction_bytes));
    CloseOrReport(file, "JITKERN_DUMP", path);
  }
  if (options.perf_map) {
    std::ofstream file(PerfMapPath(), std::ios::app);
    file.imbue(std::locale::classic());
    file << std::hex << reinterpret_cast<uintptr_t>(entry) << ' '
         << code.instruction_bytes << " jitkern_" << name << '\n';
    CloseOrReport(file, "JITKERN_PERF_MAP", PerfMapPath());
  }
}

}  // namespace jitkern
