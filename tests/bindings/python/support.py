import ctypes

import numpy as np

_generator = np.random.default_rng()


def reseed():
    _generator.bit_generator.state = np.random.default_rng(7).bit_generator.state


def normal(*shape, dtype=np.float32):
    return _generator.standard_normal(shape).astype(dtype)


def integers(low, high, *shape, dtype=np.int64):
    return _generator.integers(low, high, shape).astype(dtype)


def assert_close(got, wanted, tolerance=1e-5, dtype=np.float32):
    assert type(got) is np.ndarray
    assert (got.dtype, got.shape) == (dtype, np.shape(wanted))
    np.testing.assert_allclose(got.astype(np.float64), wanted, tolerance, tolerance)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axis=-1):
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


class Tensor:
    """Like PyTorch's: it has DLPack, and neither a buffer nor __array__."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return (1, 0)


class OldTensor(Tensor):
    """From before DLPack had versions."""

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class PatchedTensor(Tensor):
    """Exports what NumPy cannot, by changing one byte of the DLTensor."""

    DEVICE_TYPE, DTYPE_CODE = 8, 20

    def __init__(self, array, offset, value):
        super().__init__(array)
        self.offset, self.value = offset, value

    def __dlpack__(self, stream=None):
        capsule = self.array.__dlpack__()
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        ctypes.memset(pointer_of(capsule, b"dltensor") + self.offset, self.value, 1)
        return capsule
