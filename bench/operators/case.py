"""One model of the benchmark."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnx.parser


@dataclass(frozen=True)
class Case:
    """A graph in ONNX's text format, such as `(float[N] x) => (y) { y = Mul(x, w) }`.

    Arrays that the text does not declare as inputs become initializers.
    """

    name: str
    text: str
    arrays: dict[str, Any]
    opset: int = 21

    def build(self) -> tuple[bytes, dict[str, Any]]:
        """The model, and its inputs."""
        imports = f'["": {self.opset}, "com.microsoft": 1]'
        model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: {imports}> g {self.text}")
        arrays = {name: np.asarray(array) for name, array in self.arrays.items()}
        feed = {value.name: arrays.pop(value.name) for value in model.graph.input}
        for name, array in arrays.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        return model.SerializeToString(), feed


@functools.cache
def noise(*shape: int, dtype: Any = np.float32, seed: int = 0) -> Any:
    """Standard normal floats, integers from 1 to 99, or bools. Cases share the array."""
    generator = np.random.default_rng([seed, *shape])
    if np.dtype(dtype).kind == "f":
        return np.asarray(generator.standard_normal(shape, np.float32), dtype)
    if dtype is np.bool_:
        return np.asarray(generator.random(shape) < 0.5)
    return np.asarray(generator.integers(1, 100, shape), dtype)
