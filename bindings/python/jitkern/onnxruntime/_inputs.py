"""Inputs for a model that nobody gave any for."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

_SEQUENCE = 128
_SUMS = {"total_sequence_length": "past_sequence_length + sequence_length"}
_DTYPES = {"float": "float32", "double": "float64"}


def _size(size: object, axis: int, sizes: Mapping[str, int]) -> int:
    """A name such as "past + 1" is a sum. The first axis is a batch, and an image is 224 wide."""
    if isinstance(size, int):
        return size
    name = str(size)
    if name in sizes:
        return sizes[name]
    name = _SUMS.get(name, name)
    if "+" in name:
        terms = [term.strip() for term in name.split("+")]
        return sum(int(t) if t.isdigit() else _size(t, axis, sizes) for t in terms)
    if axis == 0:
        return 1
    return 224 if re.search("height|width", name, re.IGNORECASE) else _SEQUENCE


def configured_sizes(model: str) -> dict[str, int]:
    """onnxruntime-genai's models leave the size of a head to a file beside them."""
    path = Path(model).with_name("genai_config.json")
    if not path.exists():
        return {}
    return {"kv_cache_dim": json.loads(path.read_bytes())["model"]["decoder"]["head_size"]}


def _padded_mask(batch: int, tokens: int, padded: float) -> Any:
    """The lengths are spread evenly around their mean."""
    mean = (1 - padded) * tokens
    spread = min(mean, tokens - mean) * (batch > 1)
    lengths = np.linspace(mean + spread, mean - spread, batch).round().clip(1, None)
    return np.arange(tokens) < lengths[:, None]


def make_input(
    declared: Any, sizes: Mapping[str, int], shape: list[int] | None, padded: float = 0
) -> Any:
    """Floats are normal, token ids are below 100, and other integers count up.

    Masks are 1, but for the share of a batch of sequences that is `padded`.
    """
    kind = re.fullmatch(r"tensor\((\w+)\)", declared.type)
    if kind is None or kind[1] == "string":
        raise ValueError(f"input {declared.name} is a {declared.type}; give it in --inputs")
    dtype = np.dtype(_DTYPES.get(kind[1], kind[1]))
    shape = shape or [_size(size, axis, sizes) for axis, size in enumerate(declared.shape)]
    name, rng = declared.name.lower(), np.random.default_rng(0)
    if "mask" in name and len(shape) == 2 and padded > 0:
        return _padded_mask(shape[0], shape[1], padded).astype(dtype)
    if "mask" in name or dtype == np.bool_:
        return np.ones(shape, dtype)
    if dtype.kind == "f":
        return rng.standard_normal(shape).astype(dtype)
    if "length" in name:
        return np.full(shape, _SEQUENCE, dtype)
    if "position" in name and shape:
        return np.broadcast_to(np.arange(shape[-1], dtype=dtype), shape).copy()
    return rng.integers(0, 1 if re.search("type|segment|sid", name) else 100, shape).astype(dtype)
