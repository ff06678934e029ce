"""Calls jitkern's kernels on NumPy arrays, through ctypes.

usage: python3 from_numpy.py [PATH_OF_libjitkern.so]
"""

import ctypes
import sys
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p

import numpy as np

DTYPES = {"float32": 0, "float64": 1, "int32": 5, "int64": 6}  # JK_F32 and so on


class Tensor(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("dtype", c_int), ("rank", c_int), ("shape", c_int64 * 8)]


class Attribute(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("number", c_double), ("text", c_char_p)]


def tensors(arrays: list[np.ndarray]) -> ctypes.Array[Tensor]:
    if not all(a.flags.c_contiguous and a.dtype.isnative for a in arrays):
        raise ValueError("jitkern takes dense, row-major arrays in the machine's byte order")
    views = [Tensor(a.ctypes.data, DTYPES[a.dtype.name], a.ndim, a.shape) for a in arrays]
    return (Tensor * len(views))(*views)


def attribute(name: str, value: float | str) -> Attribute:
    if isinstance(value, str):
        return Attribute(name.encode(), 0, value.encode())
    return Attribute(name.encode(), value, None)


class Jitkern:
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        self.library.jk_last_error.restype = c_char_p
        operands = (POINTER(Tensor), c_size_t)
        self.library.jk_call.argtypes = (
            c_char_p,
            *operands,
            *operands,
            POINTER(Attribute),
            c_size_t,
        )

    def call(
        self, name: str, inputs: list[np.ndarray], outputs: list[np.ndarray], **values: float | str
    ) -> None:
        if not all(output.flags.writeable for output in outputs):
            raise ValueError("an output is read-only")
        attributes = (Attribute * len(values))(*(attribute(*item) for item in values.items()))
        operands = (tensors(inputs), len(inputs), tensors(outputs), len(outputs))
        if self.library.jk_call(name.encode(), *operands, attributes, len(attributes)) != 0:
            raise ValueError(self.library.jk_last_error().decode())


def main() -> None:
    jitkern = Jitkern(sys.argv[1] if len(sys.argv) > 1 else "libjitkern.so")
    x = np.random.default_rng(0).standard_normal((128, 384), dtype=np.float32)
    y = np.empty_like(x)
    jitkern.call("layer_norm", [x], [y], epsilon=1e-6)

    expected = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
    np.testing.assert_allclose(y, expected, atol=1e-5)
    print(f"layer_norm is within {np.abs(y - expected).max():.1e} of NumPy")

    read_only = np.frombuffer(bytes(x.nbytes), x.dtype).reshape(x.shape)
    for output in (y[:64], read_only):
        try:
            jitkern.call("softmax", [x], [output])
        except ValueError as error:
            print(f"a mistake is reported: {error}")
        else:
            sys.exit("a mistake was not reported")


if __name__ == "__main__":
    main()
