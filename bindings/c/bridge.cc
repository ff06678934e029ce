#include "bindings/c/bridge.h"

#include <cstdio>

namespace jitkern::c_api {
namespace {

static_assert(JK_INTERNAL == static_cast<int>(StatusCode::kInternal));
static_assert(JK_BOOL == static_cast<int>(DType::kBool));
static_assert(JK_MAX_RANK == Shape::kMaxRank);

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

Tensor ToTensor(const jk_tensor& tensor, const char* name) {
  if (tensor.rank < 0 || tensor.rank > JK_MAX_RANK) {
    Fail(name, ": rank = ", tensor.rank, " is not from 0 to ", JK_MAX_RANK);
  }
  if (tensor.dtype < JK_F32 || tensor.dtype > JK_BOOL) {
    Fail(name, ": dtype = ", tensor.dtype, " is not a jk_dtype");
  }
  return {tensor.data, static_cast<DType>(tensor.dtype),
          Shape(tensor.shape, tensor.shape + tensor.rank)};
}

void SetTypes(const char* owner, Span<TensorType> types, jk_tensor* outputs,
              size_t count) {
  if (count > types.size()) {
    Fail(owner, ": output_count = ", count, ", but it has ", types.size());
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
