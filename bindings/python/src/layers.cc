// Gemm and Attention on arrays. _linear.py and _attention.py describe them.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "jitkern/attention.h"
#include "jitkern/gemm.h"
#include "module.h"
#include "threads.h"

namespace jitkern::python {
namespace {

using Optional = std::optional<nb::handle>;

// Holds the arrays that a call reads.
class Operands {
 public:
  // An empty tensor for None.
  ConstTensor Add(const Optional& object, std::string_view name) {
    if (!object) return {};
    return arrays_.emplace_back(Array::Dense(*object, name)).tensor();
  }

  // Null for None.
  const float* AddFloats(const Optional& object, const Shape& shape,
                         std::string_view name) {
    if (!object) return nullptr;
    const ConstTensor tensor = Add(object, name);
    arrays_.back().Expect({DType::kF32, shape}, name);
    return tensor.data<float>();
  }

  void KeepApartFrom(Output& output) const {
    for (const Array& array : arrays_) output.Avoid(array);
  }

 private:
  std::vector<Array> arrays_;
};

PackedWeights Pack(const Gemm& gemm, nb::handle weight, const Optional& scales,
                   const Optional& zero_points) {
  Operands operands;
  const ConstTensor b = operands.Add(weight, "weight");
  const ConstTensor factors = operands.Add(scales, "scales");
  const ConstTensor zeros = operands.Add(zero_points, "zero_points");
  PackedWeights packed;
  RunWork(static_cast<double>(b.size()), [&](const Executor& executor) {
    if (gemm.desc().group_size != 0) {
      packed = gemm.PackGroups(b, factors, zeros, executor);
    } else if (scales) {
      packed = gemm.Pack(b, factors, executor);
    } else if (b.dtype() == DType::kU8) {
      packed = gemm.PackBlocks(b.data(), b.size(), executor);
    } else {
      packed = gemm.Pack(b, executor);
    }
  });
  return packed;
}

Any ReadRows(const PackedWeights& weights, const std::vector<int64_t>& rows) {
  const Array result =
      Array::Uninitialized({DType::kF32, {std::ssize(rows), weights.k()}});
  RunWork(result.elements(), [&](const Executor& /*executor*/) {
    float* to = result.tensor().data<float>();
    for (const int64_t row : rows) {
      weights.ReadRow(row, to);
      to += weights.k();
    }
  });
  return nb::borrow<Any>(result.object());
}

Any RunGemm(const Gemm& gemm, nb::handle input, const PackedWeights& weights,
            const Optional& bias, const PackedWeights* gate,
            const Optional& gate_bias, const Optional& residual,
            nb::handle out) {
  const int64_t n = gemm.desc().n;
  const int64_t k = gemm.desc().k;
  const Array x = Array::Dense(input, "x");
  x.Expect(DType::kF32, "x");
  Shape shape = x.shape();
  const int last = shape.rank() - 1;
  if (last < 0 || shape[last] != k) {
    Raise(PyExc_ValueError, "x has shape ", to_string(shape),
          ", but must be [..., ", std::to_string(k), "]");
  }
  GemmArgs args;
  args.m = Shape(shape.begin(), shape.begin() + last).elements();
  shape[last] = n;
  Operands operands;
  args.a = x.tensor().data<float>();
  args.packed = &weights;
  args.bias = operands.AddFloats(bias, {n}, "bias");
  args.gate = gate;
  args.gate_bias = operands.AddFloats(gate_bias, {n}, "gate_bias");
  args.residual = operands.AddFloats(residual, shape, "residual");
  Output y(out, {DType::kF32, shape});
  y.Avoid(x);
  // The residual alone may be the output itself.
  if (y.array().tensor().data() != args.residual) operands.KeepApartFrom(y);
  args.c = y.array().tensor().data<float>();
  RunWork(y.array().elements() * static_cast<double>(k + 1),
          [&](const Executor& executor) { gemm.Run(args, executor); });
  return nb::borrow<Any>(y.Finish());
}

void BindGemm(nb::module_& module) {
  module.def("format_name", [](const std::string& name) {
    return to_string(ParseWeightFormat(name));
  });
  module.def("block_size", [](const std::string& name) {
    const BlockSize size = BlockSizeOf(ParseWeightFormat(name));
    return std::pair(size.weights, size.bytes);
  });
  BindImmutable<PackedWeights>(module, "PackedWeights")
      .def_prop_ro("nbytes", &PackedWeights::bytes)
      .def("read_rows", &ReadRows);
  BindImmutable<Gemm>(module, "Gemm")
      .def(
          "__init__",
          [](Gemm* self, int64_t n, int64_t k, const std::string& format,
             nb::handle dtype, bool int8_compute, int64_t group_size,
             bool zero_points, bool bias, const std::string& activation,
             bool gated, bool residual, bool reproducible) {
            new (self)
                Gemm({.n = n,
                      .k = k,
                      .transpose_b = true,
                      .weights = ToDType(dtype, "format"),
                      .bias = bias,
                      .activation = to_kerneltype(activation),
                      .residual = residual,
                      .reproducible = reproducible,
                      .format = ParseWeightFormat(format),
                      .compute = int8_compute ? Compute::kI8 : Compute::kF32,
                      .group_size = group_size,
                      .zero_points = zero_points,
                      .gated = gated});
          },
          nb::arg("n"), nb::arg("k"), nb::arg("format"), nb::arg("dtype"),
          nb::arg("int8_compute"), nb::arg("group_size"),
          nb::arg("zero_points"), nb::arg("bias"), nb::arg("activation"),
          nb::arg("gated"), nb::arg("residual"), nb::arg("reproducible"))
      .def("pack", &Pack, nb::arg("weight"), nb::arg("scales").none(),
           nb::arg("zero_points").none())
      .def("run", &RunGemm, nb::arg("x").none(), nb::arg("weights"),
           nb::arg("bias").none(), nb::arg("gate").none(),
           nb::arg("gate_bias").none(), nb::arg("residual").none(),
           nb::arg("out").none());
}

HeadStrides StridesOf(const Array& array) {
  return {array.stride(2), array.stride(1), array.stride(0)};
}

// Each operand is [batch, heads, tokens, size]. `shape` is the caller's for the
// result, which has the same layout.
Any RunAttention(const Attention& attention, nb::handle queries,
                 nb::handle keys, nb::handle values, const Optional& scores,
                 const std::vector<int64_t>& shape, nb::handle out) {
  const AttentionDesc& desc = attention.desc();
  const Array q = Array::DenseRows(queries, "q");
  const Array k = Array::DenseRows(keys, "k");
  const Array v = Array::DenseRows(values, "v");
  AttentionArgs args;
  args.batch = q.shape()[0];
  args.queries = q.shape()[2];
  args.keys = k.shape()[2];
  q.Expect(DType::kF32, "q");
  v.Expect(desc.kv, "v");
  Output y(out, {DType::kF32, shape});
  for (const Array* input : {&q, &k, &v}) y.Avoid(*input);
  std::optional<Array> mask;
  if (scores) {
    mask = Array::DenseRows(*scores, "mask");
    mask->Expect(DType::kF32, "mask");
    y.Avoid(*mask);
    args.mask = mask->tensor().data<float>();
    args.mask_strides = StridesOf(*mask);
  }
  args.q = q.tensor().data<float>();
  args.k = k.tensor().data();
  args.v = v.tensor().data();
  args.out = y.array().tensor().data<float>();
  args.q_strides = StridesOf(q);
  args.k_strides = StridesOf(k);
  args.v_strides = StridesOf(v);
  args.out_strides = {.token = desc.value_size,
                      .head = args.queries * desc.value_size,
                      .batch = desc.heads * args.queries * desc.value_size};
  RunWork(q.elements() * static_cast<double>(args.keys + 1),
          [&](const Executor& executor) { attention.Run(args, executor); });
  return nb::borrow<Any>(y.Finish());
}

void BindAttention(nb::module_& module) {
  nb::class_<Attention>(module, "Attention")
      .def("__init__",
           [](Attention* self, int64_t heads, int64_t kv_heads,
              int64_t head_size, int64_t value_size, float scale, bool causal,
              int64_t window, float softcap, nb::handle kv) {
             new (self)
                 Attention({heads, kv_heads, head_size, value_size, scale,
                            causal, window, softcap, ToDType(kv, "k")});
           })
      .def("run", &RunAttention, nb::arg("q"), nb::arg("k"), nb::arg("v"),
           nb::arg("mask").none(), nb::arg("shape"), nb::arg("out").none());
}

}  // namespace

void BindLayers(nb::module_& module) {
  BindGemm(module);
  BindAttention(module);
}

}  // namespace jitkern::python
