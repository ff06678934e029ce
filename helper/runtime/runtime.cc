#include "helper/runtime/runtime.h"

#include <pthread.h>

#include <atomic>
#include <utility>

#include "helper/runtime/diagnostics.h"
#include "helper/runtime/options.h"
#include "jit/base/error.h"

namespace jitkern {
namespace {

// Nothing here is ever destroyed: other threads may outlive main().
constinit std::mutex library_mutex;
constinit const Options* configured = nullptr;
constinit std::atomic<const Runtime*> runtime = nullptr;

[[gnu::constructor]] void HoldMutexAcrossFork() {
  const auto lock = [] { library_mutex.lock(); };
  const auto unlock = [] { library_mutex.unlock(); };
  pthread_atfork(lock, unlock, unlock);
}

const Runtime& StartRuntime() {
  const std::lock_guard lock(library_mutex);
  if (runtime == nullptr) {
    const Options options = configured ? *configured : OptionsFromEnvironment();
    PrepareOutputs(options);
    const Cpu cpu = DetectCpu();
    runtime = new Runtime{options, cpu, ChooseTarget(cpu.target, options)};
  }
  return *runtime;
}

}  // namespace

std::mutex& LibraryMutex() { return library_mutex; }

const Runtime& GetRuntime() {
  const Runtime* started = runtime.load(std::memory_order_acquire);
  return started != nullptr ? *started : StartRuntime();
}

void Configure(const Options& options) {
  CheckOptions(options);
  const std::lock_guard lock(library_mutex);
  if (runtime != nullptr) {
    Fail({"Configure: too late, the options were fixed at the first lookup"});
  }
  PrepareOutputs(options);
  delete std::exchange(configured, new Options(options));
}

Isa ActiveIsa() { return GetRuntime().target.isa; }

}  // namespace jitkern
