#include "helper/runtime/diagnostics.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <string_view>
#include <system_error>

#include "jit/base/error.h"

namespace jitkern {
namespace {

// The place where perf looks. A forked child gets a map of its own.
std::string PerfMapPath() { return Concat("/tmp/perf-", getpid(), ".map"); }

std::string CannotWrite(const char* variable, const std::string& path,
                        int error) {
  return Concat(variable, ": cannot write to ", path, ": ",
                std::generic_category().message(error));
}

// Returns errno, or 0. The names are easy to guess and may be in /tmp, so a
// link is not followed.
int Write(const std::string& path, int mode, std::string_view bytes) {
  const int file = open(
      path.c_str(), mode | O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
  if (file < 0) return errno;
  const ssize_t written = write(file, bytes.data(), bytes.size());
  const int error = written < 0 ? errno : ENOSPC;
  close(file);
  return written == std::ssize(bytes) ? 0 : error;
}

void WriteOrReport(const char* variable, const std::string& path, int mode,
                   std::string_view bytes) {
  if (const int error = Write(path, mode, bytes)) {
    std::fprintf(stderr, "jitkern: %s\n",
                 CannotWrite(variable, path, error).c_str());
  }
}

}  // namespace

void PrepareOutputs(const Options& options) {
  if (const std::string& folder = options.dump_folder; !folder.empty()) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error || access(folder.c_str(), W_OK | X_OK) != 0) {
      Fail(
          {CannotWrite("JITKERN_DUMP", folder, error ? error.value() : errno)});
    }
  }
  if (!options.perf_map) return;
  if (const int error = Write(PerfMapPath(), O_APPEND, "")) {
    Fail({CannotWrite("JITKERN_PERF_MAP", PerfMapPath(), error)});
  }
}

void RecordCode(const Options& options, const std::string& name,
                const gen::MachineCode& code, const void* entry) {
  if (!options.dump_folder.empty()) {
    WriteOrReport("JITKERN_DUMP",
                  Concat(options.dump_folder, "/", name, ".bin"), O_TRUNC,
                  {reinterpret_cast<const char*>(code.bytes.data()),
                   code.instruction_bytes});
  }
  if (options.perf_map) {
    char range[40];
    std::snprintf(range, sizeof range, "%zx %zx",
                  reinterpret_cast<uintptr_t>(entry), code.instruction_bytes);
    WriteOrReport("JITKERN_PERF_MAP", PerfMapPath(), O_APPEND,
                  Concat(range, " jitkern_", name, "\n"));
  }
}

}  // namespace jitkern
