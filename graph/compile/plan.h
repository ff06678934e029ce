// Compiles a model into the plan that a Program runs.
#ifndef JITKERN_GRAPH_COMPILE_PLAN_H_
#define JITKERN_GRAPH_COMPILE_PLAN_H_

#include <memory>

#include "graph/model/model.h"
#include "graph/run/plan.h"
#include "jitkern/graph.h"

namespace jitkern::graph {

Plan MakePlan(const Model& model, Backend backend);

// Reaches the private members of Graph and Program.
struct Access {
  static const Model& ModelOf(const Graph& graph) { return *graph.model_; }
  static Program Compile(const Graph& graph, Backend backend) {
    return Program(std::make_shared<Plan>(MakePlan(*graph.model_, backend)));
  }
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_PLAN_H_
