#include "bindings/c/bridge.h"

#include <algorithm>
#include <cstdio>

namespace jitkern::c_api {
namespace {

static_assert(JK_INTERNAL == static_cast<int>(StatusCode::kInternal));
static_assert(JK_MAX_RANK == Shape::kMaxRank);

// A jk_dtype and a DType are cast to each other, so their values must agree.
// The switch has no default, so a DType without a jk_dtype draws a warning.
constexpr bool IsDType(jk_dtype value) {
  switch (static_cast<DType>(value)) {
    case DType::kF32:
      return value == JK_F32;
    case DType::kF64:
      return value == JK_F64;
    case DType::kF16:
      return value == JK_F16;
    case DType::kBF16:
      return value == JK_BF16;
    case DType::kI8:
      return value == JK_I8;
    case DType::kI32:
      return value == JK_I32;
    case DType::kI64:
      return value == JK_I64;
    case DType::kBool:
      return value == JK_BOOL;
    case DType::kU8:
      return value == JK_U8;
  }
  return false;
}
static_assert(IsDType(JK_F32) && IsDType(JK_F64) && IsDType(JK_F16) &&
              IsDType(JK_BF16) && IsDType(JK_I8) && IsDType(JK_I32) &&
              IsDType(JK_I64) && IsDType(JK_BOOL) && IsDType(JK_U8));

// An array, so that a thread has nothing to destroy when it ends.
constinit thread_local char last_error[512] = "";

template <class View>
Span<View> Convert(const jk_tensor* tensors, size_t count, const char* name,
                   std::pmr::vector<View>& views) {
  if (count != 0) NotNull(tensors, name);
  views.reserve(count);
  for (const jk_tensor& tensor : Span(tensors, count)) {
    views.push_back(ToTensor(tensor, name));
  }
  return {views.data(), count};
}

}  // namespace

jk_status Report(const Status& status) {
  if (!status.ok()) {
    std::snprintf(last_error, sizeof(last_error), "%s",
                  status.message().c_str());
  }
  return static_cast<jk_status>(status.code());
}

void FailNull(const char* name) { throw Error(std::string(name) + " is null"); }

void CheckStructSize(const char* name, size_t given, size_t size) {
  if (given == size) return;
  throw Error(std::string(name) + ": struct_size = " + std::to_string(given) +
              " is not " + std::to_string(size) +
              "; start from the struct's macro");
}

Tensor ToTensor(const jk_tensor& tensor, const char* name) {
  if (tensor.rank < 0 || tensor.rank > JK_MAX_RANK) {
    throw Error(std::string(name) + ": rank = " + std::to_string(tensor.rank) +
                " is not from 0 to " + std::to_string(JK_MAX_RANK));
  }
  if (!IsDType(tensor.dtype)) {
    throw Error(std::string(name) + ": dtype = " +
                std::to_string(tensor.dtype) + " is not a jk_dtype");
  }
  return {tensor.data, static_cast<DType>(tensor.dtype),
          Shape(tensor.shape, tensor.shape + tensor.rank)};
}

void SetTypes(const char* owner, Span<TensorType> types, jk_tensor* outputs,
              size_t count) {
  if (count > types.size()) {
    throw Error(std::string(owner) +
                ": output_count = " + std::to_string(count) + ", but it has " +
                std::to_string(types.size()));
  }
  for (size_t i = 0; i < count; ++i) {
    jk_tensor& output = NotNull(outputs, "outputs")[i];
    output.dtype = static_cast<jk_dtype>(types[i].dtype);
    output.rank = types[i].shape.rank();
    std::ranges::copy(types[i].shape, output.shape);
  }
}

Executor ToExecutor(const jk_executor* executor) {
  if (executor == nullptr) return {};
  NotNull(executor->parallel_for, "parallel_for");
  return {executor->threads, [executor](int count, const Executor::Task& task) {
            const auto run = [](void* work, int i) {
              (*static_cast<const Executor::Task*>(work))(i);
            };
            executor->parallel_for(executor->pool, count, run,
                                   const_cast<Executor::Task*>(&task));
          }};
}

Span<ConstTensor> Lists::Inputs(const jk_tensor* tensors, size_t count) {
  return Convert(tensors, count, "inputs", inputs_);
}

Span<Tensor> Lists::Outputs(const jk_tensor* tensors, size_t count) {
  return Convert(tensors, count, "outputs", outputs_);
}

Span<Attribute> Lists::Attributes(const jk_attribute* attributes,
                                  size_t count) {
  if (count != 0) NotNull(attributes, "attributes");
  attributes_.reserve(count);
  for (const jk_attribute& attribute : Span(attributes, count)) {
    const char* name = NotNull(attribute.name, "an attribute's name");
    if (attribute.text != nullptr) {
      attributes_.emplace_back(name, attribute.text);
    } else {
      attributes_.emplace_back(name, attribute.number);
    }
  }
  return {attributes_.data(), count};
}

}  // namespace jitkern::c_api

const char* jk_last_error() { return jitkern::c_api::last_error; }
