// What `./dev schedule` runs: simulates whole models on many threads, and
// checks the simulation against two real ones.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "bench/schedule/models.h"
#include "bench/schedule/simulation.h"
#include "jit/base/text.h"

namespace schedule {
namespace {

using jitkern::Executor;
using Json = nlohmann::ordered_json;

constexpr int kMostThreads = 64;

void OnTwoThreads(int tasks, const Executor::Task& task) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < tasks; ++i) task(i);
}

double BarrierSeconds() {
  Times times;
  for (int i = 0; i < 1000; ++i)
    times.Add(Seconds([] { OnTwoThreads(2, [](int) {}); }));
  return times.Median();
}

class Runner {
 public:
  explicit Runner(Model model)
      : model_(std::move(model)),
        inputs_(model_.inputs.begin(), model_.inputs.end()),
        workspace_(model_.program.workspace_size(
            inputs_, {kMostThreads, OnTwoThreads})) {
    const jitkern::TensorType type = model_.program.output_types(inputs_)[0];
    shape_ = type.shape;
    output_.resize(shape_.elements());
    Run({});
    first_output_ = output_;
  }

  void Run(const Executor& executor) {
    const jitkern::Status status = model_.program.Run(
        inputs_, {{output_.data(), jitkern::DType::kF32, shape_}}, executor,
        workspace_.data(), workspace_.size());
    if (!status.ok()) throw jitkern::Error(status.message());
  }

  void CheckAndClearOutput() {
    if (output_ != first_output_)
      throw jitkern::Error("the threads changed the result");
    std::ranges::fill(output_, 0);
  }

 private:
  Model model_;
  std::vector<jitkern::ConstTensor> inputs_;
  std::vector<char> workspace_;
  jitkern::Shape shape_;
  std::vector<float> output_;
  std::vector<float> first_output_;
};

// The contenders take turns, for so long.
Json Measure(const NamedModel& model, double seconds) {
  std::map<int, Simulation> simulations;
  for (const int threads : {2, 4, 16, kMostThreads})
    simulations.emplace(threads, threads);
  Runner runner(model.make());
  Runner twin(model.make());
  const auto run = [&runner](const Executor& executor) {
    runner.Run(executor);
  };
  Times one;
  Times two;
  Times apart[2];  // a model on each thread shows what the machine allows
  const auto round = [&] {
    one.Add(Seconds([&] { run({}); }));
    for (auto& [threads, simulation] : simulations) {
      runner.CheckAndClearOutput();
      simulation.AddPass(run);
    }
    runner.CheckAndClearOutput();
    run({2, OnTwoThreads});  // wakes the other
    two.Add(Seconds([&] { run({2, OnTwoThreads}); }));
    runner.CheckAndClearOutput();
    OnTwoThreads(2, [&](int i) {
      apart[i].Add(Seconds([&] { (i == 0 ? runner : twin).Run({}); }));
    });
  };
  do {
    seconds -= Seconds(round);
  } while (seconds > 0);

  const double alone = one.Median();
  const double barrier = BarrierSeconds();
  const auto speed_up = [&](const Simulation& own, double slowness) {
    return alone / (own.SerialSeconds() + own.ParallelSeconds(slowness) +
                    own.barriers() * barrier);
  };
  Json row = {
      {"model", model.name},
      {"one thread, ms", 1e3 * alone},
      {"2, measured", alone / two.Median()},
      {"2 copies", alone / apart[0].Median() + alone / apart[1].Median()}};
  for (const auto& [threads, simulation] : simulations)
    row[std::to_string(threads)] = speed_up(simulation, 1);
  const Simulation& sixteen = simulations.at(16);
  row["8 + 8 slow"] = speed_up(sixteen, 2);
  row["serial, %"] = 100 * sixteen.SerialSeconds() / alone;
  row["parallel, %"] = 100 * sixteen.WorkSeconds() / alone;
  row["barriers"] = sixteen.barriers();
  return row;
}

void Print(const Json& row, bool with_heading) {
  if (with_heading) {
    std::printf(
        "A simulation: speed-ups over one thread, by the number of "
        "threads.\n\n%-36s",
        "");
    for (const auto& [name, value] : row.items()) {
      if (value.is_number()) std::printf("  %7s", name.c_str());
    }
    std::printf("\n");
  }
  std::printf("%-36s", row["model"].get<std::string>().c_str());
  for (const auto& [name, value] : row.items()) {
    if (value.is_number())
      std::printf("  %*.3g", std::max<int>(name.size(), 7),
                  value.get<double>());
  }
  std::printf("\n");
}

}  // namespace
}  // namespace schedule

int main(int argc, char** argv) try {
  CLI::App app("Simulates whole models on 4, 16 and 64 threads.",
               "./dev schedule");
  std::string part;
  std::string json_path;
  double seconds = 6;
  app.add_option("name", part,
                 "Only models whose name holds this, in any case");
  app.add_option("--seconds", seconds, "Time for each model")
      ->check(CLI::Range(0.0, 600.0))
      ->capture_default_str();
  app.add_option("--json", json_path, "Write the results here too");
  CLI11_PARSE(app, argc, argv);

  schedule::Json rows;
  for (const schedule::NamedModel& model : schedule::Models()) {
    if (jitkern::Lowercase(model.name).find(jitkern::Lowercase(part)) ==
        std::string::npos)
      continue;
    rows.push_back(schedule::Measure(model, seconds));
    schedule::Print(rows.back(), rows.size() == 1);
  }
  if (rows.empty())
    throw jitkern::Error("no model's name holds " + jitkern::Quoted(part));
  if (!json_path.empty()) {
    std::ofstream file(json_path);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file << schedule::Json{{"versions", schedule::Json::object()},
                           {"rows", rows}};
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "schedule: %s\n", error.what());
  return 1;
}
