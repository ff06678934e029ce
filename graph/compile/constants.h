// Works out constant values when a stage first needs them, and lets go of each
// after its last use, so that few are held at once.
#ifndef JITKERN_GRAPH_COMPILE_CONSTANTS_H_
#define JITKERN_GRAPH_COMPILE_CONSTANTS_H_

#include <vector>

#include "graph/compile/schedule.h"

namespace jitkern::graph {

class Constants {
 public:
  Constants(Schedule& schedule, Sizes& sizes);

  // The dense elements of a constant node that is no view.
  const Constant& ValueOf(int node);
  // Tells that a stage has taken what it needs of this node's inputs.
  void Release(int node);

 private:
  Constant Fold(int node);

  std::vector<Node>& nodes_;
  Sizes& sizes_;
  std::vector<int> uses_left_;
  std::vector<std::shared_ptr<const Constant>> unpacked_;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_COMPILE_CONSTANTS_H_
