// Formulas over tensors, compiled into as few kernels as they allow.
//
//   jitkern::Graph g;
//   g.Input("x", {jitkern::kDynamic, 384});
//   g.Constant("b", b);
//   g.Define("y = gelu(x + b)");
//   g.Output("y");
//   const jitkern::Program p = g.Compile();
//   jitkern::Status s = p.Run({x}, {y});
#ifndef JITKERN_GRAPH_H_
#define JITKERN_GRAPH_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "jitkern/buffer.h"
#include "jitkern/catalog.h"
#include "jitkern/executor.h"

namespace jitkern {

class PackedWeights;

// For Graph::Input: like kDynamic, but where the size turns out to be 1 it is
// stretched to meet another, as in NumPy.
inline constexpr int64_t kStretchable = kDynamic + 1;

// Not part of the supported interface.
namespace graph {
struct Access;
class Model;
struct Plan;
class SharedElements;
}  // namespace graph

// An input or an output of a Program. Its shape may hold kDynamic.
struct Port {
  std::string name;
  DType dtype = DType::kF32;
  Shape shape;
};

// A compiled graph. It is immutable, cheap to copy, and usable on many threads
// at once. The last copy frees the code and the constants.
class JITKERN_API Program {
 public:
  // No move, which would leave an unusable object behind.
  Program(const Program&) = default;
  Program& operator=(const Program&) = default;

  // Tensors go in the order declared. Never throws. With a workspace of
  // workspace_size(inputs) bytes, at any address, it allocates nothing; calls
  // that overlap in time need one each. The thread count changes no result.
  Status Run(Span<ConstTensor> inputs, Span<Tensor> outputs,
             const Executor& executor = {}, void* workspace = nullptr,
             size_t workspace_bytes = 0) const;

  // These read no data, and throw Error for inputs that Run would refuse. A
  // workspace sized without the executor serves any, if need be with fewer
  // tasks.
  size_t workspace_size(Span<ConstTensor> inputs,
                        const Executor& executor = {}) const;
  std::vector<TensorType> output_types(Span<ConstTensor> inputs) const;

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;

  // A matmul and its epilogue count as one.
  int kernel_count() const;
  // The kernels and their IR, for people to read.
  std::string Explain() const;

 private:
  friend struct graph::Access;

  explicit Program(std::shared_ptr<const graph::Plan> plan);

  std::shared_ptr<const graph::Plan> plan_;
};

enum class Arithmetic {
  kExact,
  // Products by constant weights take 8-bit activations, and float weights are
  // rounded to 8 bits. Both have a scale for each small group.
  kInt8,
};

// Of the tokens that attention's mask hides.
enum class Padding {
  kExact,  // they are skipped where no output can depend on them
  kSkip,   // an output that holds them has zeros there
};

struct JITKERN_API CompileOptions {
  // As in Set("precision", "int8") or Set("padding", "skip"), ignoring case.
  // Throws Error, which lists the good ones, for any other name or value.
  void Set(std::string_view name, std::string_view value);

  Arithmetic precision = Arithmetic::kExact;
  Padding padding = Padding::kExact;
};

// A constant for several graphs. What their programs make of it, a packed
// matrix or a copy, is made once and serves them all. Graphs that share one are
// built and compiled on one thread at a time.
class JITKERN_API SharedConstant {
 public:
  // Starts a loan of `value`. If the same elements lie at `spare`, as in a
  // mapped file, that serves in place of a copy.
  explicit SharedConstant(const ConstTensor& value,
                          std::shared_ptr<const void> spare = nullptr);
  // No move, which would leave an unusable object behind.
  SharedConstant(const SharedConstant&) = default;
  SharedConstant& operator=(const SharedConstant&) = default;

  // Starts another loan, of the same elements.
  void Lend(const void* data);
  // Graphs made during the loan are of no more use after it. The elements are
  // copied, unless programs have done nothing but pack them. Then later graphs
  // can only have them packed in the same ways.
  void EndLoan();

 private:
  friend class Graph;

  std::shared_ptr<graph::SharedElements> elements_;
};

// Bad names, text or shapes throw Error, and leave the graph as it was.
class JITKERN_API Graph {
 public:
  // A value in the graph that gave it, and in later copies of that graph. A
  // number converts to one, and takes the dtype of what it is combined with.
  class Node {
   public:
    Node(double number) : number_(number) {}

   private:
    friend class Graph;

    Node(uint64_t graph, int index) : graph_(graph), index_(index) {}

    uint64_t graph_ = 0;
    int index_ = 0;
    double number_ = 0;
  };

  Graph();
  Graph(const Graph& other);
  Graph& operator=(const Graph& other);
  ~Graph();

  Node Input(std::string_view name, const Shape& shape,
             DType dtype = DType::kF32);
  // Copies `value` at once.
  Node Constant(std::string_view name, const ConstTensor& value);
  // Takes over the memory of `value`.
  Node Adopt(std::string_view name, Buffer&& value);
  // What Gemm packed, in any format, as a matrix of n rows of k floats. It can
  // be the b of matmul and the table of gather. Its memory is shared.
  Node Share(std::string_view name, const PackedWeights& weights);
  Node Share(std::string_view name, const SharedConstant& constant);
  // A constant that is not copied. Its memory must stay as it is until the
  // graphs and programs that use it are gone; the last of them drops `owner`. A
  // program does not use a matrix that it only multiplies by, having packed it.
  Node Lend(std::string_view name, const ConstTensor& value,
            std::shared_ptr<const void> owner = nullptr);
  // Likewise, but only this graph and its copies read it: Compile copies what
  // the program keeps.
  Node LendUntilCompiled(std::string_view name, const ConstTensor& value);

  // Statements of the form `name = formula`, between semicolons or newlines.
  void Define(std::string_view text);
  // Gives `node` a name, for text and for Output.
  void Name(std::string_view name, Node node);

  // An operator of graphs, or a kernel of the catalog. Op gives its first
  // result, and Ops all of them.
  Node Op(std::string_view name, Span<Node> inputs,
          Span<Attribute> attributes = {});
  std::vector<Node> Ops(std::string_view name, Span<Node> inputs,
                        Span<Attribute> attributes = {});

  // The outputs of `body` for these inputs. Its operators become part of this
  // graph, and fuse with those around them; its constants are shared.
  std::vector<Node> Call(const Graph& body, Span<Node> inputs);

  // A new graph, with the same names, in which the input `name` is a constant:
  // a copy of `value`.
  Graph Bind(std::string_view name, const ConstTensor& value) const;

  // The value that Input, Constant or Define gave this name.
  Node Find(std::string_view name) const;
  // With kDynamic for each size that is not known yet.
  TensorType TypeOf(Node node) const;

  // The name may be defined later.
  void Output(std::string_view name);
  void Output(Node node);

  // The executor packs the weights.
  Program Compile(const Executor& executor = {},
                  const CompileOptions& options = {}) const;
  // Leaves the graph empty, also if it throws, and frees each matrix as soon as
  // it is packed. So the weights are never in memory twice.
  Program CompileAndClear(const Executor& executor = {},
                          const CompileOptions& options = {});

 private:
  friend struct graph::Access;

  int IndexOf(Node node);
  int CheckedIndex(Node node) const;
  std::vector<int> IndicesOf(Span<Node> nodes);
  std::vector<Node> HandlesOf(const std::vector<int>& indices) const;

  std::unique_ptr<graph::Model> model_;
};

// An operator that graphs have beside the kernels of the catalog.
struct OperatorInfo {
  std::string name;
  std::string summary;
  std::vector<OperandInfo> inputs;  // only `name` and `optional` are set
  bool variadic = false;            // the last input repeats
  // Each may also be given as a further input, in this order.
  std::vector<std::string> attributes;
};

JITKERN_API std::vector<OperatorInfo> GraphOperators();

// Adds a copy of `graph` to the catalog, as Register(Operator) does. Call runs
// it, and other graphs fuse it with the operators around it.
JITKERN_API Status Register(std::string_view name, const Graph& graph,
                            int version = 1);

}  // namespace jitkern

#endif  // JITKERN_GRAPH_H_
