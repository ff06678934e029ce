#include "graph/compile/movement_stages.h"

#include <array>
#include <vector>

#include "graph/compile/loops.h"
#include "graph/run/copy.h"
#include "graph/run/gather.h"

namespace jitkern::graph {
namespace {

Shape Zeros(int rank) { return std::vector<int64_t>(rank); }

// Each of these three takes the stage's operands as they are placed. It sets
// the axes and the entry, and gives the domain and the strides along that.

Shape PickSlices(Sizes& sizes, int axis, GatherStage& stage) {
  Placed& table = stage.table;
  const int inner = table.shape.rank() - axis - 1;
  stage.axes = {{table.shape[axis], table.strides[axis]}};
  stage.entry = sizes.Elements({table.shape.end() - inner, table.shape.end()});
  table.strides = Joined(Leading(table.strides, inner + 1),
                         Zeros(stage.indices.shape.rank()));
  stage.indices.strides = Joined(Zeros(axis), stage.indices.strides);
  stage.out.strides = Leading(stage.out.strides, inner);
  return Leading(stage.out.shape, inner);
}

Shape PickElements(int axis, GatherStage& stage) {
  Placed& table = stage.table;
  stage.axes = {{table.shape[axis], table.strides[axis]}};
  table.strides[axis] = 0;
  return stage.out.shape;
}

Shape PickByTuples(Sizes& sizes, GatherStage& stage) {
  Placed& table = stage.table;
  const auto axes = static_cast<int>(RowLength(stage.indices.shape));
  for (int axis = 0; axis < axes; ++axis)
    stage.axes.push_back({table.shape[axis], table.strides[axis]});
  stage.entry = sizes.Elements({table.shape.begin() + axes, table.shape.end()});
  const Shape domain = Leading(stage.indices.shape, 1);
  table.strides = Zeros(domain.rank());
  stage.indices.strides = Leading(stage.indices.strides, 1);
  stage.out.strides = Leading(stage.out.strides, table.shape.rank() - axes);
  return domain;
}

}  // namespace

std::unique_ptr<Stage> MakeCopy(const Fusion& fusion, int node,
                                Memory& memory) {
  const Node& own = fusion.nodes[node];
  auto stage = std::make_unique<CopyStage>();
  stage->from = memory.Place(own.inputs[0]);
  stage->to = memory.Place(node);
  const std::array operands = {&stage->from, &stage->to};
  stage->loops = MergeAxes(memory.sizes(), own.shape, operands);
  stage->transposes =
      OrderForTransposing(memory.sizes(), stage->loops, operands);
  return stage;
}

std::unique_ptr<Stage> MakeTriangle(const Fusion& fusion, int node,
                                    Memory& memory) {
  Sizes& sizes = memory.sizes();
  const Node& own = fusion.nodes[node];
  const int64_t columns = RowLength(own.shape);
  const int64_t rows = FromEnd(own.shape, 1);
  auto stage = std::make_unique<TriangleStage>();
  stage->loops = {columns, rows, sizes.Elements(Leading(own.shape, 2))};
  stage->is_upper = own.code != 0;
  stage->from = memory.Place(own.inputs[0]);
  stage->diagonal = memory.Place(own.inputs[1]);
  stage->to = memory.Place(node);
  stage->from.strides =
      stage->to.strides = {1, columns, sizes.Product(rows, columns)};
  return stage;
}

std::unique_ptr<Stage> MakeGather(const Fusion& fusion, int node,
                                  const PackedWeights* packed, Memory& memory) {
  Sizes& sizes = memory.sizes();
  const Node& own = fusion.nodes[node];
  const int table = own.inputs[0];
  auto stage = std::make_unique<GatherStage>();
  stage->label = Label(fusion.nodes, table);
  if (packed != nullptr && own.op == Opcode::kGather && own.code == 0) {
    stage->packed = *packed;
    stage->gives_zeros_outside = !own.list.empty();
    stage->table = {
        .location = {}, .shape = fusion.nodes[table].shape, .strides = {0, 0}};
  } else {
    stage->table = memory.Place(table);
  }
  stage->indices = memory.Place(own.inputs[1]);
  stage->out = memory.Place(node);
  Shape domain;
  if (own.op == Opcode::kGather) {
    domain = PickSlices(sizes, own.code, *stage);
  } else if (own.op == Opcode::kGatherElements) {
    domain = PickElements(own.code, *stage);
  } else {
    domain = PickByTuples(sizes, *stage);
  }
  stage->loops = MergeAxes(
      sizes, domain, std::array{&stage->table, &stage->indices, &stage->out});
  return stage;
}

}  // namespace jitkern::graph
