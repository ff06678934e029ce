#include "graph/rewrite/output_planes.h"

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "graph/model/views.h"
#include "jit/conv/planes.h"

namespace jitkern::graph {
namespace {

bool ShouldWritePlanes(const Node& node) {
  if (node.op != Opcode::kConv) return false;
  const ConvDesc& desc = node.Get<ConvDesc>();
  // Planes would keep it out of a chain, which saves more than the copy of so
  // few channels costs.
  const bool projects = desc.input_layout == ImageLayout::kNHWC &&
                        desc.height.size * desc.width.size == 1 &&
                        desc.channels > desc.out_channels &&
                        desc.out_channels >= kPlaneLanes;
  return desc.output_layout == ImageLayout::kNHWC && !desc.transposed &&
         !projects;
}

// An epilogue takes a plane row by row, which is slow if those are short. But a
// convolution applies bounds itself.
bool SuitsPlanes(const Model& model, int id) {
  constexpr int64_t kLongRow = 48;
  const Node& node = model[id];
  const int64_t width = FromEnd(model.ShapeOf(id), 1);
  const bool is_bound = node.op == Opcode::kMax || node.op == Opcode::kMin ||
                        (node.op == Opcode::kActivate && node.code == kVRelu);
  return IsElementwise(node.op) &&
         (is_bound || IsSymbol(width) || width >= kLongRow);
}

// The convolutions and elementwise nodes that only `last` depends on, with
// itself, in their order.
std::vector<int> TailOf(const Model& model, std::span<const int> uses,
                        int last) {
  std::vector<int> tail;
  std::map<int, int, std::greater<>> reads = {{last, 1}};
  // A node's inputs come after it here, so the loop reaches what it adds.
  for (const auto& [id, count] : reads) {
    const Node& node = model[id];
    if (count != uses[id] || model.ShapeOf(id) != model.ShapeOf(last)) continue;
    if (SuitsPlanes(model, id)) {
      for (const int input : node.inputs) ++reads[input];
    } else if (!ShouldWritePlanes(node)) {
      continue;
    }
    tail.push_back(id);
  }
  std::ranges::reverse(tail);
  return tail;
}

// The tail's last node as planes. Nothing if it would read an image that has
// its channels last, or has no convolution.
std::optional<int> AsPlanes(Model& model, std::span<const int> tail,
                            const Shape& order) {
  std::map<int, int> planes;
  bool has_convolution = false;
  for (const int id : tail) {
    Node node = model[id];
    node.name.clear();
    if (node.op == Opcode::kConv) {
      ConvDesc desc = node.Get<ConvDesc>();
      desc.output_layout = ImageLayout::kNCHW;
      node.options = std::make_shared<Options>(desc);
      node.shape = Permuted(node.shape, order);
      planes[id] = model.Add(std::move(node));
      has_convolution = true;
      continue;
    }
    for (int& input : node.inputs) {
      if (planes.contains(input)) {
        input = planes[input];
      } else if (model[input].shape.rank() > 0) {
        input = Transpose(model, WithRank(model, input, order.rank()), order);
        if (!IsDense(model.sizes(), StridedOf(model, input)))
          return std::nullopt;
      }
    }
    node.shape = Permuted(node.shape, order);
    planes[id] = model.Add(std::move(node));
  }
  if (!has_convolution) return std::nullopt;
  return planes[tail.back()];
}

}  // namespace

void WriteOutputsAsPlanes(Model& model, std::span<int> outputs) {
  const std::vector<int> uses = CountUses(model.nodes(), outputs);
  for (int& output : outputs) {
    const int last = model.BaseOf(output);
    const int rank = model[last].shape.rank();
    if (last == output || uses[output] != 1 || rank < 3) continue;
    const Shape order = Inverse(ChannelsLastOrder(rank));
    if (Transpose(model, last, order) != output) continue;
    output = AsPlanes(model, TailOf(model, uses, last), order).value_or(output);
  }
}

}  // namespace jitkern::graph
