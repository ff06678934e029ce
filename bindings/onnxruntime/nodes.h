// The provider's own copy of an ONNX graph, which outlives the host's.
#ifndef JITKERN_BINDINGS_ONNXRUNTIME_NODES_H_
#define JITKERN_BINDINGS_ONNXRUNTIME_NODES_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "initializers.h"
#include "ort.h"

namespace jitkern::onnx {

struct OperatorEntry;

// A value between nodes.
struct Edge {
  enum class Nibbles : uint8_t { kNone, kUnsigned, kSigned };

  std::string name;
  std::string flaw;  // why the provider cannot read it, if it cannot
  std::optional<DType> dtype;
  // What the model declares, which is only a hint. An unknown size is kDynamic.
  std::optional<Shape> shape;
  std::vector<std::string> size_names;  // by axis; empty for none
  std::shared_ptr<Initializer> initializer;
  // Set for a constant of 4-bit integers. It has no dtype, and its initializer
  // is a list of bytes, with the low nibble first.
  Nibbles nibbles = Nibbles::kNone;
  bool is_graph_output = false;
};

using Edges = std::vector<std::shared_ptr<Edge>>;

// Nothing, for a kind that no operator reads.
using AttributeValue =
    std::variant<std::monostate, int64_t, float, std::string,
                 std::vector<int64_t>, std::vector<std::string>,
                 std::shared_ptr<const Buffer>>;

struct Node {
  std::string type;
  std::string name;
  int version = 0;
  const OperatorEntry* entry = nullptr;  // null if jitkern lacks it
  bool is_assigned = false;              // to a provider
  // An optional one that is absent is null.
  Edges inputs;
  Edges outputs;
  Edges implicit_inputs;  // which its bodies read
  bool has_bodies = false;
  std::map<std::string, AttributeValue> attributes;
};

// In topological order. It borrows the initializers of the operators that
// jitkern has.
std::vector<Node> ReadNodes(const Ort::ConstGraph& graph,
                            Initializers& initializers);

}  // namespace jitkern::onnx

#endif  // JITKERN_BINDINGS_ONNXRUNTIME_NODES_H_
