// Makes the stage for each group of nodes.
#ifndef JITKERN_GRAPH_COMPILE_STAGES_H_
#define JITKERN_GRAPH_COMPILE_STAGES_H_

#include <map>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "graph/compile/constants.h"
#include "graph/compile/fusion.h"
#include "graph/compile/memory.h"
#include "graph/run/products.h"

namespace jitkern::graph {

class StageMaker {
 public:
  StageMaker(const Fusion& fusion, Memory& memory, Constants& constants,
             Backend backend, const Executor& executor)
      : fusion_(fusion),
        memory_(memory),
        constants_(constants),
        backend_(backend),
        executor_(executor) {}

  // For the groups from `first` to `end`, which are several only for products.
  std::unique_ptr<Stage> Make(int first, int end);

  // The number that a kChoose node has in the frame.
  int ChoiceOf(int node) {
    return choices_.emplace(node, choices_.size()).first->second;
  }
  int choices() const { return static_cast<int>(choices_.size()); }

 private:
  const Node& node(int id) const { return fusion_.nodes[id]; }

  std::unique_ptr<Stage> MakeAttention(int id);
  std::unique_ptr<Stage> MakeCall(const Group& group);
  std::unique_ptr<Stage> MakeChoose(int id);
  std::unique_ptr<Stage> MakeConv(int index);
  std::unique_ptr<Stage> MakePool(int id);
  std::unique_ptr<Stage> MakeRecurrent(const Group& group);
  std::unique_ptr<Stage> MakeSizes(int id);
  Product MakeProduct(int index);
  // Records the kernel that follows a product, if there is one. Gives where the
  // product goes.
  Placed AddEpilogue(int index, std::unique_ptr<const Kernel>& epilogue);
  // Where the first element of a constant is.
  const void* DataOf(int id);
  // Null unless `id` is all of a packed matrix, as it is or else transposed.
  const PackedWeights* PackedOf(int id, bool transposed);
  // What `pack` makes of the constants `sources` in this `layout`. It is called
  // only the first time.
  template <class Pack>
  std::invoke_result_t<Pack> PackOnce(std::span<const int> sources,
                                      std::string layout, Pack pack);
  // Where such weights are kept. Adds the sources to `key`.
  Packings& PackingsOf(std::span<const int> sources, std::string& key);
  PackedWeights PackProduct(const Node& product,
                            const internal::GemmEngine& engine);

  const Fusion& fusion_;
  Memory& memory_;
  Constants& constants_;
  const Backend backend_;
  const Executor& executor_;  // packs the weights
  std::map<int, int> choices_;
  Packings packings_;  // of constants that no other graph shares
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_STAGES_H_
