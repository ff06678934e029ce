#include "graph/operators/recurrent.h"

#include <memory>

#include "graph/model/fusable.h"
#include "graph/model/views.h"

namespace jitkern::graph {
namespace {

Direction ReadDirection(const Arguments& a) {
  const std::string word = a.Word("direction");
  if (word == "reverse") return Direction::kReverse;
  if (word == "bidirectional") return Direction::kBidirectional;
  if (a.Has("direction") && word != "forward")
    a.Refuse("direction must be forward, reverse or bidirectional");
  return Direction::kForward;
}

Results AddRecurrent(const Arguments& a, RecurrentCell cell) {
  Model& model = a.model();
  const Shape x = a.ShapeOf(0);
  if (x.rank() != 3) a.Refuse("x is [steps, batch, input size]");
  RecurrentDesc desc = {.cell = cell,
                        .input_size = RowLength(a.ShapeOf(1)),
                        .hidden_size = RowLength(a.ShapeOf(2)),
                        .direction = ReadDirection(a),
                        .linear_before_reset = a.Flag("linear_before_reset")};
  const int64_t hidden = desc.hidden_size;
  if (desc.input_size <= 0 || hidden <= 0)
    a.Refuse("w and r need fixed sizes above 0");
  const int64_t directions =
      desc.direction == Direction::kBidirectional ? 2 : 1;
  const int64_t gates = (cell == RecurrentCell::kLstm ? 4 : 3) * hidden;
  const Shape state = {directions, x[1], hidden};
  // In the order of RecurrentInput.
  const Shape shapes[] = {{x[0], x[1], desc.input_size},
                          {directions, gates, desc.input_size},
                          {directions, gates, hidden},
                          {directions, 2 * gates},
                          {x[1]},
                          state,
                          state,
                          {directions, 3 * hidden}};
  Node node = {Opcode::kRecurrent};
  for (size_t i = 0; i < a.inputs().size(); ++i) {
    const int input = a.inputs()[i];
    if (i >= kRecurrentBias && IsNumber(model[input]) &&
        model[input].number == 0)
      continue;
    const DType dtype = i == kRecurrentLengths ? DType::kI32 : DType::kF32;
    const bool has_dtype =
        model[input].dtype == dtype ||
        (i == kRecurrentLengths && model[input].dtype == DType::kI64);
    if (!has_dtype ||
        !model.sizes().EquateShapes(a.ShapeOf(i), shapes[i],
                                    "a recurrent layer's sizes must agree")) {
      const std::string_view name = SplitNames(a.use().row->inputs)[i];
      a.Refuse(name.substr(0, name.find('?')), " must be ", to_string(dtype),
               " ", to_string(WithoutSymbols(shapes[i])));
    }
    node.inputs.push_back(Dense(model, Cast(model, input, dtype)));
    node.code |= 1 << i;
  }
  desc.peepholes = (node.code >> kRecurrentPeepholes) != 0;
  node.options = std::make_shared<Options>(desc);
  const TensorType results[] = {{DType::kF32, Joined({x[0]}, state)},
                                {DType::kF32, state},
                                {DType::kF32, state}};
  return model.AddResults(
      std::move(node),
      std::span(results).first(cell == RecurrentCell::kLstm ? 3 : 2));
}

}  // namespace

Results AddLstm(const Arguments& a) {
  return AddRecurrent(a, RecurrentCell::kLstm);
}
Results AddGru(const Arguments& a) {
  return AddRecurrent(a, RecurrentCell::kGru);
}

}  // namespace jitkern::graph
