#include "partition.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "operators.h"

namespace jitkern::onnx {
namespace {

// A region costs a call, and the host's own fusions at its edges. Products with
// so many weights make up for that.
constexpr int64_t kEnoughWeights = 1 << 16;

// For inputs of unknown rank, the likeliest first.
constexpr int kGuessedRanks[] = {2, 3, 4, 1};

using Members = std::vector<size_t>;

class Partitioner {
 public:
  Partitioner(const std::vector<Node>& nodes, bool is_body, Host& host)
      : nodes_(nodes),
        is_body_(is_body),
        host_(host),
        reasons_(nodes.size()),
        sources_(nodes.size()) {
    std::unordered_map<const Edge*, size_t> producers;
    for (size_t i = 0; i < nodes.size(); ++i) {
      for (const Edges* inputs :
           {&nodes[i].inputs, &nodes[i].implicit_inputs}) {
        for (const std::shared_ptr<Edge>& input : *inputs) {
          const auto producer = producers.find(input.get());
          if (producer != producers.end())
            sources_[i].push_back({producer->second, input.get()});
        }
      }
      for (const std::shared_ptr<Edge>& output : nodes[i].outputs) {
        if (output != nullptr) producers[output.get()] = i;
      }
      if (nodes[i].entry == nullptr)
        reasons_[i] = "jitkern lacks this operator";
      if (nodes[i].is_assigned) reasons_[i] = "another provider has it";
    }
  }

  Partition Finish() && {
    // A node that is left cuts its region, and what crosses the cut is no
    // longer known as a size. So this goes on until nothing changes.
    do {
      Group();
    } while (LeaveStaticQuantization() || LeaveUnpackedWeights() ||
             LeaveUnroundedEdges() || LeaveUntranslatable() ||
             LeaveLightRegions() || !CompileAll());
    return {std::move(compiled_), std::move(reasons_)};
  }

 private:
  struct Source {
    size_t node;
    const Edge* edge;
  };

  bool IsTaken(size_t node) const { return reasons_[node].empty(); }
  bool Is(size_t node, const char* type) const {
    return nodes_[node].type == type;
  }

  bool GivesWeights(size_t node) const {
    return Is(node, "DequantizeLinear") && sources_[node].empty() &&
           HasLargeWeights(*nodes_[node].inputs[0]);
  }

  // Returns whether it was taken.
  bool Leave(size_t node, const std::string& reason) {
    if (!IsTaken(node)) return false;
    reasons_[node] = reason;
    return true;
  }

  // By level: the most times that a path to a node leaves the provider. No path
  // can then leave a region and come back to it. A cut splits each level.
  void Group() {
    std::map<std::pair<int, int>, Members> regions;
    std::vector<int> levels(nodes_.size());
    std::vector<int> parts(nodes_.size());
    int part = 0;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      for (const Source& source : sources_[i]) {
        levels[i] =
            std::max(levels[i], levels[source.node] +
                                    (IsTaken(i) && !IsTaken(source.node)));
      }
      parts[i] = part += cuts_.contains(i);
    }
    // Quantized weights depend on nothing, and go to a product that reads them.
    for (size_t i = nodes_.size(); i-- > 0;) {
      for (const Source& source : sources_[i]) {
        if (!GivesWeights(source.node)) continue;
        levels[source.node] = levels[i];
        parts[source.node] = parts[i];
      }
    }
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (IsTaken(i)) regions[{levels[i], parts[i]}].push_back(i);
    }
    regions_.clear();
    region_of_.assign(nodes_.size(), kNoRegion);
    for (auto& [key, members] : regions) {
      for (const size_t i : members) region_of_[i] = regions_.size();
      regions_.push_back(std::move(members));
    }
    exported_.clear();
    for (size_t i = 0; i < nodes_.size(); ++i) {
      for (const auto [source, edge] : sources_[i]) {
        if (region_of_[source] != region_of_[i]) exported_.insert(edge);
      }
    }
  }

  // The host makes integer kernels of operators between DequantizeLinear and
  // QuantizeLinear, which in float would be slower.
  bool LeaveStaticQuantization() {
    bool changed = false;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      for (const auto [source, edge] : sources_[i]) {
        const bool follows =
            !IsTaken(source) &&
            (Is(source, "QuantizeLinear") || Is(source, "DequantizeLinear"));
        const bool precedes = !IsTaken(i) && (Is(i, "QuantizeLinear") ||
                                              Is(source, "DequantizeLinear"));
        if (follows || precedes)
          changed |= Leave(follows ? i : source,
                           "the host fuses it with its quantization");
      }
    }
    return changed;
  }

  // Quantized weights stay packed only as the b of products in their region. In
  // float those would differ from the host's, and be slower for one row.
  bool LeaveUnpackedWeights() {
    constexpr char kReason[] = "in float its weights would be larger";
    bool changed = false;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (GivesWeights(i) && host_.options().precision == Arithmetic::kExact)
        changed |= Leave(i, "the host multiplies such weights in 8 bits");
      if (GivesWeights(i) && !OutputsOf({i}).empty())
        changed |= Leave(i, kReason);
      for (const auto [source, edge] : sources_[i]) {
        if (GivesWeights(source) &&
            (!Is(i, "MatMul") || nodes_[i].inputs[0].get() == edge))
          changed |= Leave(source, kReason);
      }
    }
    return changed;
  }

  // The host keeps f16 results in float until an output, a cast or a body. At a
  // region's edge they would be rounded, and might overflow.
  bool LeaveUnroundedEdges() {
    std::vector<Members> neighbours(nodes_.size());
    Members leaving;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      for (const auto [source, edge] : sources_[i]) {
        if (edge->dtype != DType::kF16 && edge->dtype != DType::kBF16) continue;
        if (Is(source, "Cast") || nodes_[source].has_bodies ||
            nodes_[i].has_bodies)
          continue;
        neighbours[i].push_back(source);
        neighbours[source].push_back(i);
        if (region_of_[source] != region_of_[i])
          leaving.insert(leaving.end(), {source, i});
      }
    }
    bool changed = false;
    while (!leaving.empty()) {
      const size_t node = leaving.back();
      leaving.pop_back();
      if (!Leave(
              node,
              "an f16 value would be rounded between it and the host's nodes"))
        continue;
      leaving.insert(leaving.end(), neighbours[node].begin(),
                     neighbours[node].end());
      changed = true;
    }
    return changed;
  }

  // The nodes that fail, with the reasons.
  std::map<size_t, std::string> Translate(const Members& region, int rank,
                                          bool& guessed) const {
    std::map<size_t, std::string> failures;
    Translator translator(AsDeclared(rank));
    for (const size_t i : region) {
      try {
        translator.Add(nodes_[i]);
      } catch (const std::exception& error) {
        failures.emplace(i, error.what());
      }
    }
    guessed = std::ranges::any_of(
        translator.inputs(),
        [](const Translator::Input& input) { return !input.edge->shape; });
    return failures;
  }

  bool LeaveUntranslatable() {
    bool changed = false;
    ranks_.clear();
    for (const Members& region : regions_) {
      std::optional<std::map<size_t, std::string>> fewest;
      int& best_rank = ranks_.emplace_back();
      for (const int rank : kGuessedRanks) {
        bool guessed = false;
        std::map<size_t, std::string> failures =
            Translate(region, rank, guessed);
        if (!fewest || failures.size() < fewest->size()) {
          fewest = std::move(failures);
          best_rank = rank;
        }
        if (fewest->empty() || !guessed) break;
      }
      for (const auto& [node, reason] : *fewest) changed |= Leave(node, reason);
    }
    return changed;
  }

  bool Pays(const Members& region) const {
    int64_t weights = 0;
    for (const size_t i : region) {
      if (!nodes_[i].entry->is_heavy) continue;
      for (const std::shared_ptr<Edge>& input : nodes_[i].inputs) {
        if (input != nullptr && input->initializer != nullptr)
          weights += input->shape->elements();
      }
    }
    return weights >= kEnoughWeights;
  }

  bool LeaveLightRegions() {
    const bool is_whole =
        !is_body_ && std::ranges::all_of(reasons_, &std::string::empty);
    bool changed = false;
    for (const Members& region : regions_) {
      const bool is_read = !OutputsOf(region).empty();
      if (is_read && (is_whole || Pays(region))) continue;
      for (const size_t i : region) {
        changed |= Leave(i, is_read ? "its region is too light to pay"
                                    : "nothing reads its results");
      }
    }
    return changed;
  }

  Edges OutputsOf(const Members& region) const {
    Edges outputs;
    for (const size_t i : region) {
      for (const std::shared_ptr<Edge>& output : nodes_[i].outputs) {
        if (output != nullptr &&
            (output->is_graph_output || exported_.contains(output.get())))
          outputs.push_back(output);
      }
    }
    return outputs;
  }

  // Zeros for padding must reach no further node.
  CompileOptions OptionsOf(const Members& region) const {
    CompileOptions options = host_.options();
    for (const std::shared_ptr<Edge>& output : OutputsOf(region)) {
      if (is_body_ || exported_.contains(output.get()))
        options.padding = Padding::kExact;
    }
    return options;
  }

  // A region that fails is cut in two, until a single node is to blame.
  bool CompileAll() {
    compiled_.clear();
    for (size_t index = 0; index < regions_.size(); ++index) {
      const Members& members = regions_[index];
      std::vector<Node> nodes;
      for (const size_t i : members) nodes.push_back(nodes_[i]);
      try {
        compiled_.push_back({members, std::make_unique<Region>(
                                          std::move(nodes), OutputsOf(members),
                                          AsDeclared(ranks_[index]),
                                          OptionsOf(members), host_)});
      } catch (const std::exception& error) {
        if (members.size() == 1) {
          Leave(members[0], error.what());
          cuts_.clear();
        } else {
          cuts_.insert(members[members.size() / 2]);
        }
        return false;
      }
    }
    return true;
  }

  static constexpr size_t kNoRegion = SIZE_MAX;

  const std::vector<Node>& nodes_;
  const bool is_body_;
  Host& host_;
  std::vector<std::string> reasons_;
  std::vector<std::vector<Source>> sources_;
  std::set<size_t> cuts_;  // no region goes on across one of these nodes

  // Of the current round.
  std::vector<Members> regions_;
  std::vector<size_t> region_of_;
  std::set<const Edge*> exported_;  // read outside the region that gives them
  std::vector<int> ranks_;          // guessed for each region
  std::vector<Partition::Taken> compiled_;
};

}  // namespace

Partition FindRegions(const std::vector<Node>& nodes, bool is_body,
                      Host& host) {
  return Partitioner(nodes, is_body, host).Finish();
}

}  // namespace jitkern::onnx
