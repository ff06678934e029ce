// Registers an add for f32 and i32, and calls it as a built-in kernel is
// called.
#include <jitkern/buffer.h>
#include <jitkern/catalog.h>

#include <iostream>

namespace {

using jitkern::BufferBuilder;
using jitkern::Context;
using jitkern::DType;
using jitkern::Status;

template <class T>
void Add(const Context& context) {
  const T* x = context.inputs()[0].data<T>();
  const T* y = context.inputs()[1].data<T>();
  const jitkern::Tensor& z = context.outputs()[0];
  for (int64_t i = 0; i < z.size(); ++i) z.data<T>()[i] = x[i] + y[i];
}

Status RegisterAdd() {
  jitkern::Operator op;
  op.name = "my_add";
  op.inputs = {"x", "y"};
  op.outputs = {"z"};
  op.dtypes = {DType::kF32, DType::kI32};
  op.output_type = [](const Context& context, int /*index*/) {
    const jitkern::ConstTensor& x = context.inputs()[0];
    const jitkern::ConstTensor& y = context.inputs()[1];
    if (y.dtype() != x.dtype() || y.shape() != x.shape()) {
      throw jitkern::Error("y must have the dtype and shape of x");
    }
    return jitkern::TensorType{x.dtype(), x.shape()};
  };
  op.compute = [](const Context& context) {
    const bool is_float = context.inputs()[0].dtype() == DType::kF32;
    is_float ? Add<float>(context) : Add<int32_t>(context);
    return Status();
  };
  return jitkern::Register(op);
}

template <class T>
Status PrintSum(DType dtype, double step) {
  const jitkern::Buffer x = BufferBuilder(dtype, {4}).Arange(0, step).Build();
  const jitkern::Buffer y = BufferBuilder(dtype, {4}).Fill(10).Build();
  jitkern::Buffer z = BufferBuilder(dtype, {4}).Build();
  Status status = jitkern::Call("my_add", {x, y}, {z});
  if (!status.ok()) return status;
  std::cout << to_string(dtype) << ':';
  for (int64_t i = 0; i < z.size(); ++i) std::cout << ' ' << z.data<T>()[i];
  std::cout << '\n';
  return status;
}

}  // namespace

int main() {
  Status status = RegisterAdd();
  if (status.ok()) status = PrintSum<float>(DType::kF32, 0.5);
  if (status.ok()) status = PrintSum<int32_t>(DType::kI32, 2);
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
