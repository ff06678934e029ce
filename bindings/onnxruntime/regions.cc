#include "regions.h"

#include <algorithm>
#include <map>

#include "operators.h"

namespace jitkern::onnx {
namespace {

// A region costs a call, and the host's own fusions at its edges. Products with
// so many weights make up for that.
constexpr int64_t kEnoughWeights = 1 << 16;

class Partitioner {
 public:
  explicit Partitioner(const Ort::ConstGraph& graph)
      : nodes_(graph.GetNodes()),
        is_body_(graph.GetParentNode() != nullptr),
        reasons_(nodes_.size()),
        sources_(nodes_.size()) {
    std::map<std::string, size_t> producers;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      for (const auto& inputs :
           {nodes_[i].GetInputs(), nodes_[i].GetImplicitInputs()}) {
        for (const Ort::ConstValueInfo& input : inputs) {
          const auto producer = input != nullptr
                                    ? producers.find(input.GetName())
                                    : producers.end();
          if (producer != producers.end())
            sources_[i].push_back(producer->second);
        }
      }
      for (const Ort::ConstValueInfo& output : nodes_[i].GetOutputs()) {
        if (output != nullptr) producers[output.GetName()] = i;
      }
      if (FindEntry(nodes_[i]) == nullptr)
        reasons_[i] = "jitkern lacks this operator";
      if (!nodes_[i].GetEpName().empty())
        reasons_[i] = "another provider has it";
    }
  }

  Partition Finish() {
    // A node that is left cuts its region, and what crosses the cut is no
    // longer known as a size. So this goes on until nothing changes.
    while (LeaveStaticQuantization() || LeaveUntranslatable()) {
    }
    Partition partition;
    const bool is_whole =
        !is_body_ && std::ranges::all_of(reasons_, &std::string::empty);
    for (const auto& [level, region] : Regions()) {
      if (is_whole || Pays(region)) {
        std::vector<Ort::ConstNode>& nodes = partition.regions.emplace_back();
        for (const size_t i : region) nodes.push_back(nodes_[i]);
      } else {
        for (const size_t i : region)
          reasons_[i] = "its region is too light to pay";
      }
    }
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (!IsTaken(i)) partition.left.push_back({nodes_[i], reasons_[i]});
    }
    return partition;
  }

 private:
  bool IsTaken(size_t node) const { return reasons_[node].empty(); }
  bool Is(size_t node, const char* type) const {
    return nodes_[node].GetOperatorType() == type;
  }

  // By level: the most times that a path to a node leaves the provider. No path
  // can then leave a region and come back to it.
  std::map<int, std::vector<size_t>> Regions() const {
    std::map<int, std::vector<size_t>> regions;
    std::vector<int> levels(nodes_.size());
    for (size_t i = 0; i < nodes_.size(); ++i) {
      for (const size_t source : sources_[i]) {
        levels[i] = std::max(levels[i],
                             levels[source] + (IsTaken(i) && !IsTaken(source)));
      }
      if (IsTaken(i)) regions[levels[i]].push_back(i);
    }
    return regions;
  }

  // The host makes integer kernels of operators between DequantizeLinear and
  // QuantizeLinear, which in float would be slower.
  bool LeaveStaticQuantization() {
    bool changed = false;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      for (const size_t source : sources_[i]) {
        const bool follows =
            !IsTaken(source) &&
            (Is(source, "QuantizeLinear") || Is(source, "DequantizeLinear"));
        const bool precedes = !IsTaken(i) && (Is(i, "QuantizeLinear") ||
                                              Is(source, "DequantizeLinear"));
        const size_t node = follows ? i : source;
        if (!(follows || precedes) || !IsTaken(node)) continue;
        reasons_[node] = "the host fuses it with its quantization";
        changed = true;
      }
    }
    return changed;
  }

  bool LeaveUntranslatable() {
    bool changed = false;
    for (const auto& [level, region] : Regions()) {
      Translator translator(/*is_trial=*/true);
      for (const size_t i : region) {
        try {
          translator.Add(nodes_[i]);
        } catch (const std::exception& error) {
          reasons_[i] = error.what();
          changed = true;
        }
      }
    }
    return changed;
  }

  bool Pays(const std::vector<size_t>& region) const {
    int64_t weights = 0;
    for (const size_t i : region) {
      if (!FindEntry(nodes_[i])->is_heavy) continue;
      for (const Ort::ConstValueInfo& input : nodes_[i].GetInputs()) {
        if (input != nullptr && input.IsConstantInitializer())
          weights += ConstantOf(input)->size();
      }
    }
    return weights >= kEnoughWeights;
  }

  const std::vector<Ort::ConstNode> nodes_;  // in topological order
  const bool is_body_;                       // of an If or a Loop
  std::vector<std::string> reasons_;         // empty for a node that is taken
  std::vector<std::vector<size_t>> sources_;
};

}  // namespace

Partition FindRegions(const Ort::ConstGraph& graph) {
  return Partitioner(graph).Finish();
}

}  // namespace jitkern::onnx
