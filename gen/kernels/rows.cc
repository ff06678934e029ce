// Kernels that work row by row.
#include <cstddef>

#include "gen/formulas/norm.h"
#include "gen/kernels/kernels.h"
#include "gen/x86/entry.h"
#include "jit/math/exp.h"
#include "jit/math/statistics.h"

namespace jitkern::gen {
namespace {

// (x, y, ...), with the extents set.
void DefineSoftmax(Builder& b, Value (*max)(Value), Value (*sum)(Value)) {
  const Value x = b.Load(b.Matrix(b.Pointer(0)));
  const Stream y = b.Matrix(b.Pointer(1));
  const Value weight = b.Stash(y, math::SoftmaxWeight(x - max(x)));
  b.Store(y, weight * (1.0 / sum(weight)));
}

// (x, out, mean, var, scale, bias, rows, eps, n)
void DefineLayerNorm(Builder& b, const Key& key, bool scaled, bool biased) {
  b.Rows(b.Int(6)).Columns(Width(b, key, 7));
  auto [y, mean, variance] =
      NormaliseRow(b.Load(b.Matrix(b.Pointer(0))), b.FloatArgument());
  const auto parameter = [&b](int i) { return b.Load(b.Row(b.Pointer(i))); };
  if (scaled && biased) {
    y = Fma(y, parameter(4), parameter(5));
  } else if (scaled || biased) {
    y = scaled ? y * parameter(4) : y + parameter(5);
  }
  b.Store(b.Matrix(b.Pointer(1)), y);
  b.Store({.base = b.Pointer(2), .row_stride = 1, .nullable = true}, mean);
  b.Store({.base = b.Pointer(3), .row_stride = 1, .nullable = true}, variance);
}

}  // namespace

// (x, y, h, len)
void EmitVBroadcast(Assembler& a, const Key& key) {
  Define(a, [&](Builder& b) {
    b.Rows(b.Pointer(2));
    b.Columns(key.width == Key::kAnyWidth ? b.Pointer(3) : Integer(key.width));
    b.Store(b.Matrix(b.Pointer(1)), b.Load(b.Row(b.Pointer(0))));
  });
}

// (x, y, z, height, width)
void EmitNCHW16CMulNC(Assembler& a, const Key& /*key*/) {
  Define(a, [](Builder& b) {
    b.Rows(b.Product(b.Int(3), b.Int(4))).Columns(16);
    b.Store(b.Matrix(b.Pointer(2)),
            b.Load(b.Matrix(b.Pointer(0))) * b.Load(b.Row(b.Pointer(1))));
  });
}

// (x, y, n, rows, remain)
void EmitSoftmax(Assembler& a, const Key& key) {
  BranchOnInt(a, 4, 1, [&](bool along_rows) {
    Define(a, [&](Builder& b) {
      const Integer n = Width(b, key, 2);
      if (along_rows) {
        return DefineSoftmax(b.Rows(b.Int(3)).Columns(n), FastRowMax, RowSum);
      }
      b.Batches(b.Int(3)).Rows(b.CeilQuotient(n, b.Int(4))).Columns(b.Int(4));
      DefineSoftmax(b, FastColumnMax, ColumnSum);
    });
  });
}

void EmitLayerNorm(Assembler& a, const Key& key) {
  BranchOnPointer(a, 4, [&](bool no_scale) {
    BranchOnPointer(a, 5, [&](bool no_bias) {
      Define(a,
             [&](Builder& b) { DefineLayerNorm(b, key, !no_scale, !no_bias); });
    });
  });
}

// (x, out, scale, rows, eps, n)
void EmitRMSNorm(Assembler& a, const Key& key) {
  BranchOnPointer(a, 2, [&](bool no_scale) {
    Define(a, [&](Builder& b) {
      const Integer n = Width(b, key, 4);
      b.Rows(b.Int(3)).Columns(n);
      const Value x = b.Load(b.Matrix(b.Pointer(0)));
      Value y =
          x * math::RmsGain(RowSum(x * x), b.Convert(n), b.FloatArgument());
      if (!no_scale) y = y * b.Load(b.Row(b.Pointer(2)));
      b.Store(b.Matrix(b.Pointer(1)), y);
    });
  });
}

// (lr, param, grad, rows, out, attr)
void EmitSgd(Assembler& a, const Key& key) {
  constexpr size_t kCount = offsetof(sgd_attr_t, selected_rows_size);
  const auto update = [&](Builder& b) {
    b.Rows(b.Field(b.Pointer(5), kCount)).Columns(key.width);
    const Stream rows = b.Column(b.Pointer(3));
    const Value rate = b.Load(b.Scalar(b.Pointer(0)));
    const Value param = b.Load(b.PickedRows(b.Pointer(1), rows));
    const Value grad = b.Load(b.Matrix(b.Pointer(2)));
    b.Store(b.PickedRows(b.Pointer(4), rows), Fnma(rate, grad, param));
  };
  GuardIndices(a,
               {.kernel = kSgd,
                .indices_argument = 3,
                .attr_argument = 5,
                .height_field = offsetof(sgd_attr_t, param_height),
                .count_field = kCount},
               [&] { Define(a, update); });
}

}  // namespace jitkern::gen
