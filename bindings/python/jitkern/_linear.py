"""Dense layers with packed weights."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from jitkern import _core
from jitkern._apply import Array, apply, refuse_out
from jitkern._value import Value

# The formats that hold one element for each weight.
_PLAIN = ("f32", "f16", "bf16", "i8")
_GROUP_BITS = {"Groups4": 4, "Groups8": 8}


class Linear:
    """y = activation(x @ weight.T + bias) + residual, on float32 with any leading axes.

    The weights are copied, in the layout that is fastest. Many threads may call a layer at once.

    Args:
        weight: n x k, as in PyTorch. Floats are rounded to `format`. A uint8 array is n rows of
            bytes that are in `format` already, as in a GGUF file. An int8 array needs `scales`.
        bias: n values.
        activation: a kernel such as "relu", "gelu" or "silu".
        format: "f32", "f16", "bf16" or "i8", by default the weight's own; or GGUF's "q4_0", "q4_1",
            "q5_0", "q5_1", "q8_0", "q2_k" to "q6_k", "iq4_nl", "iq4_xs" or "mxfp4", of which floats
            can be rounded to "q4_0" and "q8_0". Floats can also be rounded to "pairs8". With
            "groups4" or "groups8", `weight`, `scales` and `zero_points` are the inputs of ONNX's
            MatMulNBits.
        compute: "f32" widens the weights. "i8" quantizes each row of x instead, which is faster;
            it needs a quantized format.
        gate: a second matrix like `weight`, which the activation then applies to, as in SwiGLU:
            y = activation(x @ gate.T + gate_bias) * (x @ weight.T + bias) + residual.
        in_features: k, where the last group of MatMulNBits is not full.
        reproducible: a row's bits do not depend on the other rows.
    """

    def __init__(
        self,
        weight: object,
        bias: object = None,
        activation: str | None = None,
        format: object = None,
        compute: str = "f32",
        *,
        scales: object = None,
        zero_points: object = None,
        gate: object = None,
        gate_bias: object = None,
        in_features: int | None = None,
        reproducible: bool = False,
    ) -> None:
        name = _format_name(format, _core.as_array(weight, "weight").dtype)
        matrix = _matrix(weight, "weight", name)
        k, group_size = _row_size(matrix, name)
        if in_features is not None and in_features != k and not group_size:
            raise ValueError(f"in_features is {in_features}, but a row of weight has {k}")
        _check_operands(matrix, name, scales, zero_points)
        if gate is None and gate_bias is not None:
            raise ValueError("gate_bias needs a gate")
        if gate is not None and scales is not None:
            raise ValueError("a gate cannot be combined with scales")
        if not isinstance(activation, str | None):
            raise TypeError(f"activation must be a name such as 'gelu', not {activation!r}")

        self.format: str = name.lower()
        self.compute: str = str(compute).strip().lower()
        if self.compute not in ("f32", "i8"):
            raise ValueError(f"compute must be 'f32' or 'i8', not {compute!r}")
        self.in_features: int = k if in_features is None else operator.index(in_features)
        self.out_features: int = len(matrix)
        self._activation = activation or "identity"
        self._bias = self._row(bias, "bias")
        self._gate_bias = self._row(gate_bias, "gate_bias")
        self._make_gemm = functools.partial(
            _core.Gemm,
            n=self.out_features,
            k=self.in_features,
            format="plain" if name in _PLAIN else name,
            dtype=name if name in _PLAIN else "f32",
            int8_compute=self.compute == "i8",
            group_size=group_size,
            zero_points=zero_points is not None,
            bias=bias is not None,
            activation=self._activation,
            gated=gate is not None,
            reproducible=bool(reproducible),
        )
        self._gemm = self._make_gemm(residual=False)
        # For the constants of `compile`.
        self.weights = self._gemm.pack(matrix, scales, zero_points)
        self._gate = None
        if gate is not None:
            second = _matrix(gate, "gate", name)
            if second.shape != matrix.shape:
                raise ValueError(f"gate has shape {second.shape}, but weight has {matrix.shape}")
            self._gate = self._gemm.pack(second, None, None)

    def __call__(self, x: object, *, residual: object = None, out: object = None) -> Any:
        """Maps [..., k] to [..., n]. `residual` has the result's shape, and may be `out`."""
        if isinstance(x, Value):
            refuse_out(out)
            y = self._trace(x)
            return y if residual is None else y + residual
        gemm = self._gemm if residual is None else self._residual_gemm
        return gemm.run(x, self.weights, self._bias, self._gate, self._gate_bias, residual, out)

    def rows(self, indices: Any) -> Any:
        """weight[indices] as float32, so that a tied embedding is held once."""
        if isinstance(indices, Value):
            return apply("gather", (self.weights, indices), {})
        places = np.asarray(indices)
        if places.size and places.dtype.kind not in "iu":
            raise TypeError(f"indices must be integers, not {places.dtype}")
        flat = places.ravel().tolist()
        n = self.out_features
        for place in flat:
            if not -n <= place < n:
                raise IndexError(f"row {place} is outside the {n} rows of the weight")
        rows = self.weights.read_rows([place % n for place in flat])
        return rows.reshape(*places.shape, self.in_features)

    @property
    def nbytes(self) -> int:
        """The memory that the packed weights hold."""
        return self.weights.nbytes + (self._gate.nbytes if self._gate else 0)

    def __repr__(self) -> str:
        return (
            f"Linear(in_features={self.in_features}, out_features={self.out_features},"
            f" format={self.format!r}, compute={self.compute!r})"
        )

    @functools.cached_property
    def _residual_gemm(self) -> _core.Gemm:
        return self._make_gemm(residual=True)

    def _trace(self, x: Value) -> Value:
        def product(weights: _core.PackedWeights, bias: Array | None) -> Value:
            y = apply("matmul", (x, weights), {"transpose_b": True, "compute": self.compute})
            return y if bias is None else y + bias

        y = product(self.weights, self._bias)
        if self._gate is None:
            return apply(self._activation, (y,), {})
        return apply(self._activation, (product(self._gate, self._gate_bias),), {}) * y

    def _row(self, values: object, name: str) -> Array | None:
        if values is None:
            return None
        row = _core.as_array(values, name)
        if row.shape != (self.out_features,):
            raise ValueError(f"{name} has shape {row.shape}, but must be {(self.out_features,)}")
        return row.astype(np.float32, casting="same_kind")


def _format_name(format: object, dtype: np.dtype[Any]) -> str:
    """One of _PLAIN, or the library's name of a format."""
    if format is None:
        name = _core.dtype_name(dtype)
        if name == "u8":
            raise ValueError("a weight of uint8 needs the format that its bytes are in")
        return name if name in _PLAIN else "f32"
    if isinstance(format, type | np.dtype):
        format = _core.dtype_name(format)
    # An enumerator of the gguf package has a name.
    text = str(getattr(format, "name", format)).strip().lower()
    if text in _PLAIN:
        return text
    try:
        name = _core.format_name(text)
    except ValueError as error:
        raise ValueError(f"{error}; or one of {', '.join(_PLAIN)}") from None
    return _format_name(None, dtype) if name == "Plain" else name


def _matrix(weight: object, role: str, format: str) -> Array:
    matrix = _core.as_array(weight, role)
    wanted = "[n, groups, bytes]" if format in _GROUP_BITS else "[n, k]"
    if matrix.ndim != wanted.count(",") + 1:
        raise ValueError(f"{role} has shape {matrix.shape}, but must be {wanted}")
    if matrix.dtype == np.uint8 and format in _PLAIN:
        return np.ascontiguousarray(matrix).view(_core.to_dtype(format))
    return matrix


def _row_size(matrix: Array, format: str) -> tuple[int, int]:
    """The weights in a row, and in each of MatMulNBits' groups if it has those."""
    if format in _GROUP_BITS:
        group_size = matrix.shape[2] * 8 // _GROUP_BITS[format]
        return matrix.shape[1] * group_size, group_size
    if matrix.dtype != np.uint8:
        return matrix.shape[1], 0
    weights, size = _core.block_size(format)
    blocks, rest = divmod(matrix.shape[1], size)
    if rest:
        raise ValueError(
            f"a row of weight has {matrix.shape[1]} bytes, but a block of {format} has {size}"
        )
    return blocks * weights, 0


def _check_operands(matrix: Array, format: str, scales: object, zero_points: object) -> None:
    grouped = format in _GROUP_BITS
    if (scales is not None) != (grouped or matrix.dtype == np.int8):
        raise ValueError("a weight of int8, groups4 or groups8 needs scales, and no other has any")
    if zero_points is not None and not grouped:
        raise ValueError("only groups4 and groups8 have zero_points")
