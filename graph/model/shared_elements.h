// What the copies of a SharedConstant have in common.
#ifndef JITKERN_GRAPH_MODEL_SHARED_ELEMENTS_H_
#define JITKERN_GRAPH_MODEL_SHARED_ELEMENTS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "jitkern/catalog.h"

namespace jitkern::graph {

// Packed weights of any kind, by a key that tells their sources and their
// layout.
using Packings = std::map<std::string, std::shared_ptr<const void>>;

class SharedElements {
 public:
  SharedElements(const ConstTensor& value, std::shared_ptr<const void> spare);

  uint64_t id() const { return id_; }  // of no other
  const TensorType& type() const { return type_; }
  // Null if only packed weights are left.
  const void* data() const { return lent_ != nullptr ? lent_ : kept_.get(); }
  // The elements, in memory that outlasts the loan.
  std::shared_ptr<const void> Keep();
  // That they are too small to be rounded to 8 bits.
  void NoteTiny() { is_tiny_ = true; }
  bool is_tiny() const { return is_tiny_; }

  void NotePacked() { is_packed_ = true; }
  // Those whose first source this is.
  Packings& packings() { return packings_; }

  void Lend(const void* data) { lent_ = data; }
  void EndLoan();

 private:
  const uint64_t id_;
  const TensorType type_;
  const void* lent_;
  std::shared_ptr<const void> kept_;
  bool is_packed_ = false;
  bool is_tiny_ = false;
  Packings packings_;
};

}  // namespace jitkern::graph

#endif  // JITKERN_GRAPH_MODEL_SHARED_ELEMENTS_H_
