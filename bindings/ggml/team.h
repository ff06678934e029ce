// The host's threads as an Executor. They all enter a node together; the first
// runs jitkern, and the others wait for its tasks.
#ifndef JITKERN_BINDINGS_GGML_TEAM_H_
#define JITKERN_BINDINGS_GGML_TEAM_H_

#include <cstddef>
#include <functional>
#include <span>

#include "jitkern/executor.h"
#include "layouts.h"

namespace jitkern::ggml {

// Of the host's work memory, beside what the leader needs.
constexpr size_t kTeamBytes = 256;

// `work` starts at a cache line.
using Leader = std::function<void(const Executor&, std::span<std::byte> work)>;

// Every thread calls this.
void RunAsTeam(const Layouts& layouts, const ComputeParams& params,
               const Leader& leader);

// For asking how much work memory so many threads need.
Executor PlannedTeam(int threads);

}  // namespace jitkern::ggml

#endif  // JITKERN_BINDINGS_GGML_TEAM_H_
