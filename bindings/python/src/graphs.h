// A compiled graph, run on arrays.
#ifndef JITKERN_BINDINGS_PYTHON_SRC_GRAPHS_H_
#define JITKERN_BINDINGS_PYTHON_SRC_GRAPHS_H_

#include <vector>

#include "arrays.h"
#include "jitkern/graph.h"

namespace jitkern::python {

struct Inputs {
  explicit Inputs(size_t expected) {
    arrays.reserve(expected);
    tensors.reserve(expected);
  }

  void Add(Array array) {
    tensors.push_back(array.tensor());
    arrays.push_back(std::move(array));
  }

  std::vector<Array> arrays;
  std::vector<ConstTensor> tensors;
};

struct BoundProgram {
  // `types` are the outputs'. `out` is None, an array, or a sequence of those.
  nb::object Run(const Inputs& inputs, const std::vector<TensorType>& types,
                 nb::handle out) const;

  Program program;
  double constant_elements;  // which a call may read besides its inputs
  bool returns_tuple;
  // For each output, whether its int64 are given as uint64, which graphs lack.
  std::vector<bool> is_unsigned;
};

}  // namespace jitkern::python

#endif  // JITKERN_BINDINGS_PYTHON_SRC_GRAPHS_H_
