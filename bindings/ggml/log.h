// What the plugin tells the user. It writes to stderr, since programs hide most
// of what goes through ggml's own log.
#ifndef JITKERN_BINDINGS_GGML_LOG_H_
#define JITKERN_BINDINGS_GGML_LOG_H_

#include <cstdlib>
#include <exception>
#include <string>

namespace jitkern::ggml {

void Log(const std::string& line);

// Once for each model.
void LogWhatWasTaken(const std::string& what);
// Says so only if nothing has been said yet.
void LogThatAttentionWasTaken();

// The host's callbacks cannot fail. It aborts too, as for an index out of
// range.
auto OrAbort(auto action) noexcept {
  try {
    return action();
  } catch (const std::exception& error) {
    Log(error.what());
    std::abort();
  }
}

}  // namespace jitkern::ggml

#endif  // JITKERN_BINDINGS_GGML_LOG_H_
