// What a program takes for granted about the shapes of a region's inputs.
#ifndef JITKERN_BINDINGS_ONNXRUNTIME_ASSUMPTIONS_H_
#define JITKERN_BINDINGS_ONNXRUNTIME_ASSUMPTIONS_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "nodes.h"

namespace jitkern::onnx {

// Dynamic sizes of one name are equal.
struct AssumedShape {
  Shape sizes;
  std::vector<std::string> names;  // by axis; empty for none
};

using Assumptions = std::function<AssumedShape(const Edge&)>;
using CallShapes = std::map<const Edge*, Shape>;

// What the model declares, with this rank where it declares none.
Assumptions AsDeclared(int guessed_rank);
// Serves this call and those like it. Sizes of 0 and 1 are fixed, and the rest
// of what the model declares holds where the call bears it out.
Assumptions LikeCall(const CallShapes& shapes);
// Serves this call alone.
Assumptions AsInCall(const CallShapes& shapes);

}  // namespace jitkern::onnx

#endif  // JITKERN_BINDINGS_ONNXRUNTIME_ASSUMPTIONS_H_
