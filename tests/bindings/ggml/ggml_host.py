"""Enough of ggml's public functions to run a graph on NumPy's arrays."""

import ctypes as c
import os
from pathlib import Path

import gguf
import numpy as np
from jitkern.llama_cpp import get_library_path

PREFIX = Path(os.environ["JITKERN_LLAMA"])
Type = gguf.GGMLQuantizationType
library = None


class InitParams(c.Structure):
    _fields_ = [("bytes", c.c_size_t), ("memory", c.c_void_p), ("no_alloc", c.c_bool)]


def as_argument(value):
    if isinstance(value, np.ndarray):
        return c.c_void_p(value.ctypes.data)
    if isinstance(value, float):
        return c.c_float(value)
    return c.c_int64(value) if isinstance(value, int | np.integer) else value


def ggml(name, *arguments, returns=c.c_void_p):
    function = library[f"ggml_{name}"]
    function.restype = returns
    return function(*map(as_argument, arguments))


def cpu_function(name, *signature):
    cpu = ggml("backend_reg_by_name", b"CPU")
    return c.CFUNCTYPE(*signature)(ggml("backend_reg_get_proc_address", cpu, name))


def cpu_device():
    return ggml("backend_dev_by_name", b"CPU")


def start(plugin):
    global library
    library = c.CDLL(str(PREFIX / "lib/libggml.so"))
    ggml("backend_load_all_from_path", bytes(PREFIX / "bin"))
    if plugin:
        assert ggml("backend_load", os.fsencode(get_library_path()))


def has(name):
    return hasattr(library, f"ggml_{name}")


def type_for_weights():
    """The plugin's buffer type, or else the plain one."""
    offered = cpu_function(b"ggml_backend_dev_get_extra_bufts", c.POINTER(c.c_void_p), c.c_void_p)
    first = offered(cpu_device())[0]
    if first and ggml("backend_buft_name", first, returns=c.c_char_p) == b"CPU_JITKERN":
        return first
    return ggml("backend_cpu_buffer_type")


def quantize(floats, type):
    """The bytes of the rows, and the values that they hold, by the gguf package."""
    floats = np.ascontiguousarray(floats, np.float32)
    data = np.empty(gguf.quant_shape_to_byte_shape(floats.shape, type), np.uint8)
    size = floats.shape[-1]
    ggml("quantize_chunk", type, floats, data, 0, floats.size // size, size, None)
    return data, gguf.dequantize(data, type).astype(np.float64)


class Graph:
    """Its other methods are ggml's functions, without their context. Shapes are NumPy's."""

    def __init__(self):
        self.context, self.weights = (ggml("init", InitParams(1 << 20, None, True)) for _ in "ab")
        self.contents = []

    def __getattr__(self, name):
        return lambda *arguments: ggml(name, self.context, *arguments)

    def tensor(self, context, type, shape, data=None):
        sizes = [*shape[::-1], 1, 1, 1][:4]
        tensor = ggml("new_tensor_4d", context, type, *sizes)
        if data is not None:
            self.contents.append((tensor, np.ascontiguousarray(data)))
        return tensor

    def input(self, values, type=Type.F32, context=None):
        data = values.astype(np.int32) if type == Type.I32 else quantize(values, type)[0]
        tensor = self.tensor(context or self.context, type, values.shape, data)
        ggml("set_input", tensor)
        return tensor

    def weight(self, values, type):
        return self.input(values, type, self.weights)

    def strided(self, values, random, type=Type.F32):
        """An input whose outer axes lie in any order, with gaps of NaN after its rows."""
        values = values.reshape((1,) * (4 - values.ndim) + values.shape)
        order = [*random.permutation(3), 3]
        gap = int(random.integers(2)) * 32
        filler = 0 if type == Type.I32 else 1e4 if type == Type.Q8_0 else np.nan
        stored = np.pad(values.transpose(order), [(0, 0)] * 3 + [(0, gap)], constant_values=filler)
        strides = np.empty(gguf.quant_shape_to_byte_shape(stored.shape, type), np.uint8).strides
        strides = [strides[order.index(axis)] for axis in (2, 1, 0)]
        # ggml sizes a view as if it were dense, and a dense one is no larger.
        return self.view_4d(self.input(stored, type), *values.shape[::-1], *strides, 0)

    def run(self, outputs, threads=1, after_loading=lambda: None):
        """Returns each output's floats. As in llama.cpp, nodes reuse each other's memory."""
        graph = self.new_graph()
        for output in outputs:
            ggml("set_output", output)
            ggml("build_forward_expand", graph, output)
        weights = ggml("backend_alloc_ctx_tensors_from_buft", self.weights, type_for_weights())
        allocator = ggml("gallocr_new", ggml("backend_cpu_buffer_type"))
        assert ggml("gallocr_alloc_graph", allocator, graph, returns=c.c_bool)
        for tensor, data in self.contents:
            if ggml("get_data", tensor):
                ggml("backend_tensor_set", tensor, data, 0, data.nbytes)
        after_loading()
        backend = ggml("backend_dev_init", cpu_device(), None)
        cpu_function(b"ggml_backend_set_n_threads", None, c.c_void_p, c.c_int)(backend, threads)
        assert ggml("backend_graph_compute", backend, graph, returns=c.c_int) == 0
        results = [read(output).view(np.float32) for output in outputs]
        ggml("backend_free", backend)
        ggml("gallocr_free", allocator)
        ggml("backend_buffer_free", weights)
        for context in self.context, self.weights:
            ggml("free", context)
        return results


def read(tensor):
    data = np.empty(ggml("nbytes", tensor, returns=c.c_size_t), np.uint8)
    ggml("backend_tensor_get", tensor, data, 0, data.nbytes)
    return data


def relative_error(got, right):
    return np.linalg.norm(got - right.ravel()) / max(np.linalg.norm(right), 1e-30)
