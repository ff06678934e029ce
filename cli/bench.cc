// The commands that time: bench and demo.
#include <cmath>
#include <iomanip>
#include <iostream>

#include "cli/commands.h"
#include "cli/table.h"
#include "cli/timing.h"
#include "helper/runtime/runtime.h"
#include "jit/base/error.h"

namespace jitkern::cli {
namespace {

struct Result {
  std::string implementation;
  double error;
  double nanoseconds;
};

// Best first, so the reference is last.
std::vector<Result> Measure(Workload& workload, double seconds) {
  std::vector<Result> results;
  std::vector<Contender> contenders;
  for (const internal::Candidate& each : workload.Implementations()) {
    results.push_back({each.name, workload.ErrorOf(each.function), 0});
    contenders.emplace_back(
        [&workload, function = each.function](int64_t count) {
          for (int64_t i = 0; i < count; ++i) workload.Run(function);
        });
  }
  const std::vector<double> times = TimeInterleaved(contenders, seconds);
  for (size_t i = 0; i < times.size(); ++i) results[i].nanoseconds = times[i];
  return results;
}

std::string FormatError(double error) {
  return error == 0 ? "0" : Format("%.1e", error);
}

std::string SpeedUp(const Result& result, const Result& over) {
  const double ratio = over.nanoseconds / result.nanoseconds;
  return Format(ratio < 10 ? "%.2fx" : "%.0fx", ratio);
}

void PrintJson(const Workload& workload, DType dtype,
               const std::vector<Result>& results) {
  std::string shape;
  for (const Size& size : workload.sizes()) {
    AddToList(shape, Concat("\"", size.name, "\": ", size.value));
  }
  std::cout << "{\n  \"kernel\": " << std::quoted(workload.kernel().name())
            << ",\n  \"dtype\": " << std::quoted(to_string(dtype))
            << ",\n  \"shape\": {" << shape << "}"
            << ",\n  \"items\": " << workload.items()
            << ",\n  \"bytes\": " << workload.bytes()
            << ",\n  \"cpu\": " << std::quoted(GetRuntime().cpu.name)
            << ",\n  \"isa\": " << std::quoted(to_string(ActiveIsa()))
            << ",\n  \"implementations\": [";
  for (const Result& result : results) {
    std::cout << (&result == results.data() ? "\n" : ",\n")
              << "    {\"name\": " << std::quoted(result.implementation)
              << ", \"nanoseconds\": " << result.nanoseconds << ", \"error\": "
              << (std::isinf(result.error) ? "null" : FormatError(result.error))
              << "}";
  }
  std::cout << "\n  ]\n}\n";
}

}  // namespace

void Bench(const Request& request, bool as_json) {
  Workload workload(request);
  ShowProgress("timing...");
  const std::vector<Result> results = Measure(workload, 0.5);
  ShowProgress("");
  if (as_json) return PrintJson(workload, request.dtype, results);

  std::cout << workload.kernel().name() << ' ' << to_string(request.dtype)
            << ' ' << ToString(workload.sizes()) << " on "
            << GetRuntime().cpu.name << ", " << to_string(ActiveIsa())
            << "\n\n";
  // The items of a matrix product are multiply-adds.
  const bool has_flops = workload.kernel().type == kMatMul;
  const auto work = static_cast<double>(workload.items() * (has_flops ? 2 : 1));
  const auto bytes = static_cast<double>(workload.bytes());
  std::vector<Row> rows = {{"Implementation", "Time",
                            has_flops ? "GFLOP/s" : "Gitem/s", "GB/s", "Error",
                            "vs Refer"}};
  for (const Result& result : results) {
    rows.push_back({result.implementation, FormatTime(result.nanoseconds),
                    Format("%.2f", work / result.nanoseconds),
                    Format("%.1f", bytes / result.nanoseconds),
                    FormatError(result.error),
                    SpeedUp(result, results.back())});
  }
  PrintTable(rows, "lrrrrr");
}

void Demo() {
  Info();
  std::cout << '\n';
  std::vector<Row> rows = {{"Kernel", "Shape", "Chosen", "Time", "Error",
                            "vs Refer", "vs Intrinsic"}};
  std::string wrong;
  for (const KernelType type : kBuiltInKernels) {
    ShowProgress(Concat("timing ", KernelName(type)));
    Workload workload({KernelName(type)});
    const std::vector<Result> results = Measure(workload, 0.05);
    const Result& chosen = results.front();
    rows.push_back({KernelName(type), ToString(workload.sizes()),
                    chosen.implementation, FormatTime(chosen.nanoseconds),
                    FormatError(chosen.error), SpeedUp(chosen, results.back()),
                    results.size() > 1
                        ? SpeedUp(chosen, results[results.size() - 2])
                        : "-"});
    if (chosen.error > workload.tolerance()) {
      AddToList(wrong, KernelName(type));
    }
  }
  ShowProgress("");
  PrintTable(rows, "lllrrrr");
  std::cout << "\nFloat, one thread. Error is the largest difference from the "
               "reference, over its\nlargest result or 1.\n";
  if (!wrong.empty()) Fail({"results differ from the reference: ", wrong});
}

}  // namespace jitkern::cli
