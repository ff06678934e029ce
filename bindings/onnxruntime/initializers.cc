#include "initializers.h"

#include <atomic>
#include <functional>
#include <string_view>

namespace jitkern::onnx {
namespace {

constinit std::atomic<uint64_t> last_id = 0;

std::string Fingerprint(const ConstTensor& value) {
  const std::string_view bytes(static_cast<const char*>(value.data()),
                               BytesOf(value));
  return to_string(value.dtype()) + to_string(value.shape()) +
         std::to_string(std::hash<std::string_view>()(bytes));
}

}  // namespace

Initializer::Initializer(const ConstTensor& value,
                         std::shared_ptr<const void> spare)
    : id_(++last_id),
      type_{value.dtype(), value.shape()},
      spare_(std::move(spare)) {
  Lend(value);
}

// Such as a list of axes, which each translation reads.
bool Initializer::IsSmall() const { return type_.shape.elements() <= 64; }

ConstTensor Initializer::Data() const {
  Require(data_ != nullptr || IsSmall(),
          "an initializer is left only as it was packed");
  return {data_, type_.dtype, type_.shape};
}

const SharedConstant& Initializer::Shared() {
  if (!shared_) shared_.emplace(Data(), spare_);
  return *shared_;
}

void Initializer::Lend(const ConstTensor& value) {
  if (data_ != nullptr) return;
  data_ = value.data();
  if (IsSmall() || !IsAligned(value)) {
    copy_ = CopyOf(value);
    data_ = copy_.data();
  }
  if (shared_) shared_->Lend(data_);
}

void Initializer::EndLoan() {
  if (shared_) shared_->EndLoan();
  if (IsSmall()) return;
  data_ = nullptr;
  copy_ = Buffer();
}

Initializers::Initializers(const OrtSessionOptions* options)
    : options_(Ort::ConstSessionOptions(options).Clone()) {}

// The options cannot be read, but they refuse a second initializer of one name.
bool Initializers::IsReplaced(const std::string& name) {
  const auto [known, is_new] = is_replaced_.try_emplace(name);
  if (!is_new) return known->second;
  float element = 0;
  const Ort::Value probe = Ort::Value::CreateTensor(
      Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault),
      &element, 1, nullptr, 0);
  const Ort::Status status(
      Ort::GetApi().AddInitializer(options_, name.c_str(), probe));
  return known->second = !status.IsOK();
}

std::shared_ptr<Initializer> Initializers::Borrow(
    const ConstTensor& value, std::shared_ptr<const void> spare,
    bool is_in_body) {
  std::weak_ptr<Initializer> unshared;
  std::weak_ptr<Initializer>& equal = is_in_body || !by_content_.empty()
                                          ? by_content_[Fingerprint(value)]
                                          : unshared;
  std::shared_ptr<Initializer> initializer = equal.lock();
  if (initializer == nullptr)
    equal = initializer =
        std::make_shared<Initializer>(value, std::move(spare));
  initializer->Lend(value);
  borrowed_.push_back(initializer);
  return initializer;
}

void Initializers::EndLoans() {
  for (const std::weak_ptr<Initializer>& borrowed :
       std::exchange(borrowed_, {})) {
    if (const std::shared_ptr<Initializer> initializer = borrowed.lock())
      initializer->EndLoan();
  }
}

}  // namespace jitkern::onnx
