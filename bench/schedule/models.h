// Whole models with random weights, ready to run.
#ifndef JITKERN_BENCH_SCHEDULE_MODELS_H_
#define JITKERN_BENCH_SCHEDULE_MODELS_H_

#include <functional>
#include <string>
#include <vector>

#include "jitkern/graph.h"

namespace schedule {

struct Model {
  jitkern::Program program;
  std::vector<jitkern::Buffer> inputs;
};

struct NamedModel {
  std::string name;
  std::function<Model()> make;
};

std::vector<NamedModel> Models();

}  // namespace schedule

#endif  // JITKERN_BENCH_SCHEDULE_MODELS_H_
