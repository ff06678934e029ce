// Every kernel x dtype x implementation x shape, from the catalog, under names
// such as Softmax/f32/JitCode/rows=128,n=57.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <iostream>

#include "cli/workload.h"
#include "jit/base/error.h"

namespace jitkern {
namespace {

void Measure(benchmark::State& state, const cli::Request& request,
             const std::string& implementation) {
  const cli::Workload workload(request);
  const auto all = workload.Implementations();
  const auto found =
      std::ranges::find(all, implementation, &internal::Candidate::name);
  if (found == all.end()) return state.SkipWithError("no code was generated");
  for ([[maybe_unused]] auto _ : state) workload.Run(found->function);
  state.SetItemsProcessed(state.iterations() * workload.items());
  state.SetBytesProcessed(state.iterations() * workload.bytes());
  if (workload.kernel().type == kMatMul) {
    state.counters["FLOPS"] = {2.0 * static_cast<double>(workload.items()),
                               benchmark::Counter::kIsIterationInvariantRate};
  }
}

// The sample, with its last size short and odd, as it is, and long.
std::vector<std::string> ShapesOf(const catalog::Entry& entry) {
  std::vector<cli::Size> sizes = cli::ParseSizes(entry.sample);
  const int64_t usual = sizes.back().value;
  std::vector<std::string> shapes;
  for (const int64_t last : {usual / 7 | 1, usual, usual * 16}) {
    sizes.back().value = last;
    std::ranges::replace(shapes.emplace_back(cli::ToString(sizes)), ' ', ',');
  }
  return shapes;
}

void RegisterKernels() {
  for (const catalog::Entry& entry : catalog::kEntries) {
    const KernelInfo kernel = FindKernel(entry.type);
    for (const DType dtype : kernel.dtypes) {
      for (const std::string& shape : ShapesOf(entry)) {
        for (const std::string& implementation : kernel.implementations) {
          const std::string name = Concat(kernel.name, "/", to_string(dtype),
                                          "/", implementation, "/", shape);
          benchmark::RegisterBenchmark(name.c_str(), Measure,
                                       cli::Request{kernel.name, shape, dtype},
                                       implementation);
        }
      }
    }
  }
}

}  // namespace
}  // namespace jitkern

int main(int argc, char** argv) try {
  // There are hundreds, so each is short unless the arguments say otherwise.
  std::string short_runs = "--benchmark_min_time=0.05";
  std::vector<char*> arguments(argv, argv + argc);
  arguments.insert(arguments.begin() + 1, short_runs.data());
  int count = argc + 1;
  benchmark::Initialize(&count, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) return 1;
  benchmark::AddCustomContext("isa", to_string(jitkern::ActiveIsa()));
  jitkern::RegisterKernels();
  return benchmark::RunSpecifiedBenchmarks() > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
