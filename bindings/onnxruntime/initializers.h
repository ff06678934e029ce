// A model's constants. The host lends their elements only while it partitions a
// graph, but a region may be compiled again at any call.
#ifndef JITKERN_BINDINGS_ONNXRUNTIME_INITIALIZERS_H_
#define JITKERN_BINDINGS_ONNXRUNTIME_INITIALIZERS_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitkern/gemm.h"
#include "jitkern/graph.h"
#include "ort.h"

namespace jitkern::onnx {

class Initializer {
 public:
  // `spare` is as for a SharedConstant.
  Initializer(const ConstTensor& value, std::shared_ptr<const void> spare);

  uint64_t id() const { return id_; }  // of no other, and not 0
  const TensorType& type() const { return type_; }

  // Throws Error for a large one after its loan.
  ConstTensor Data() const;
  // For a graph.
  const SharedConstant& Shared();
  // What `pack` makes of these elements and others, which `key` tells. It is
  // called only the first time.
  template <class Pack>
  const PackedWeights& Packed(const std::string& key, Pack pack) {
    if (!packed_.contains(key)) packed_.emplace(key, pack());
    return packed_.at(key);
  }

  // Of the same elements.
  void Lend(const ConstTensor& value);
  void EndLoan();

 private:
  bool IsSmall() const;

  const uint64_t id_;
  const TensorType type_;
  const std::shared_ptr<const void> spare_;
  const void* data_ = nullptr;
  Buffer
      copy_;  // of a small one; or during the loan, of one that is not aligned
  std::optional<SharedConstant> shared_;
  std::map<std::string, PackedWeights> packed_;
};

// Those of one session.
class Initializers {
 public:
  explicit Initializers(const OrtSessionOptions* options);

  // Whether the options replace it. The host shows a provider the file's
  // elements all the same.
  bool IsReplaced(const std::string& name);
  // The branches of an If often have the same weights, so from the first body
  // on equal ones are one.
  std::shared_ptr<Initializer> Borrow(const ConstTensor& value,
                                      std::shared_ptr<const void> spare,
                                      bool is_in_body);
  // Those that are still in use keep what they need.
  void EndLoans();

 private:
  Ort::SessionOptions options_;
  std::map<std::string, bool> is_replaced_;
  std::map<std::string, std::weak_ptr<Initializer>> by_content_;
  std::vector<std::weak_ptr<Initializer>> borrowed_;
};

}  // namespace jitkern::onnx

#endif  // JITKERN_BINDINGS_ONNXRUNTIME_INITIALIZERS_H_
