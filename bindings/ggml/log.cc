#include "log.h"

#include <atomic>
#include <cstdio>

#include "jitkern/runtime.h"

namespace jitkern::ggml {
namespace {

constinit std::atomic<bool> has_told = false;

}  // namespace

void Log(const std::string& line) {
  std::fprintf(stderr, "jitkern: %s\n", line.c_str());
}

void LogWhatWasTaken(const std::string& what) {
  has_told = true;
  Log("took " + what + ", with " + to_string(ActiveIsa()));
}

void LogThatAttentionWasTaken() {
  if (!has_told && !has_told.exchange(true))
    LogWhatWasTaken("attention and no weights");
}

}  // namespace jitkern::ggml
