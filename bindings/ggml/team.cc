#include "team.h"

#include <xmmintrin.h>

#include <atomic>
#include <memory>
#include <new>
#include <thread>

namespace jitkern::ggml {
namespace {

constexpr size_t kLineBytes = 64;

// It lies in the host's work memory, so each context has its own. The host's
// barrier may enter the kernel, and is used only to publish it.
struct Mailbox {
  alignas(kLineBytes) std::atomic<int> rounds = 0;
  const Executor::Task* task = nullptr;  // null sends the others on
  int count = 0;
  alignas(kLineBytes) std::atomic<int> answers = 0;  // of all rounds
};
static_assert(sizeof(Mailbox) + kLineBytes <= kTeamBytes);

// The other thread may be waiting for this core.
void Await(const std::atomic<int>& counter, int value) {
  constexpr int kSpins = 1000;
  for (int spins = 0; counter.load(std::memory_order_acquire) < value;) {
    if (spins < kSpins) {
      ++spins;
      _mm_pause();
    } else {
      std::this_thread::yield();
    }
  }
}

void RunOwnTasks(const Mailbox& mailbox, const ComputeParams& params) {
  for (int i = params.thread; i < mailbox.count; i += params.threads)
    (*mailbox.task)(i);
}

void Follow(Mailbox& mailbox, const ComputeParams& params) {
  for (int round = 1;; ++round) {
    Await(mailbox.rounds, round);
    if (mailbox.task == nullptr) return;
    RunOwnTasks(mailbox, params);
    mailbox.answers.fetch_add(1, std::memory_order_release);
  }
}

// Returns the number of the round.
int Announce(Mailbox& mailbox, int count, const Executor::Task* task) {
  mailbox.count = count;
  mailbox.task = task;
  return mailbox.rounds.fetch_add(1, std::memory_order_release) + 1;
}

}  // namespace

void RunAsTeam(const Layouts& layouts, const ComputeParams& params,
               const Leader& leader) {
  void* start = params.work;
  size_t bytes = params.work_bytes;
  auto* mailbox = static_cast<Mailbox*>(
      std::align(kLineBytes, sizeof(Mailbox), start, bytes));
  if (params.thread == 0) new (mailbox) Mailbox();
  layouts.Barrier(params);
  if (params.thread != 0) return Follow(*mailbox, params);

  const auto share = [mailbox, &params](int count, const Executor::Task& task) {
    const int round = Announce(*mailbox, count, &task);
    RunOwnTasks(*mailbox, params);
    Await(mailbox->answers, round * (params.threads - 1));
  };
  leader({params.threads, share},
         std::span(static_cast<std::byte*>(start), bytes)
             .subspan(sizeof(Mailbox)));
  Announce(*mailbox, 0, nullptr);
}

Executor PlannedTeam(int threads) {
  return {threads, [](int /*count*/, const Executor::Task& /*task*/) {}};
}

}  // namespace jitkern::ggml
