#include "graph/model/shared_elements.h"

#include <atomic>
#include <utility>

#include "jit/base/error.h"
#include "jitkern/graph.h"

namespace jitkern {
namespace graph {
namespace {

constinit std::atomic<uint64_t> last_elements_id = 0;

}  // namespace

SharedElements::SharedElements(const ConstTensor& value,
                               std::shared_ptr<const void> spare)
    : id_(++last_elements_id),
      type_{value.dtype(), value.shape()},
      lent_(value.data()),
      kept_(std::move(spare)) {
  // Operators read small ones as sizes and numbers.
  constexpr int64_t kMostCopiedAtOnce = 64;
  if (value.size() <= kMostCopiedAtOnce) Keep();
}

std::shared_ptr<const void> SharedElements::Keep() {
  if (kept_ != nullptr) return kept_;
  if (lent_ == nullptr && type_.shape.elements() > 0) {
    Fail({"a shared constant of shape ", to_string(type_.shape),
          " is left only as it was packed"});
  }
  const auto copy = std::make_shared<Buffer>(
      BufferBuilder(type_.dtype, type_.shape).Copy(lent_).Build());
  return kept_ = {copy, copy->data()};
}

void SharedElements::EndLoan() {
  if (!is_packed_) Keep();
  lent_ = nullptr;
}

}  // namespace graph

SharedConstant::SharedConstant(const ConstTensor& value,
                               std::shared_ptr<const void> spare)
    : elements_(
          std::make_shared<graph::SharedElements>(value, std::move(spare))) {}

void SharedConstant::Lend(const void* data) { elements_->Lend(data); }

void SharedConstant::EndLoan() { elements_->EndLoan(); }

}  // namespace jitkern
