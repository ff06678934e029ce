"""Fused attention on arrays where they lie, such as the filled part of a cache."""

import functools
import math
from typing import Any

import numpy as np

from jitkern import _core
from jitkern._apply import Array, apply, refuse_out
from jitkern._value import Value

_describe = functools.lru_cache(maxsize=64)(_core.Attention)


def attention(
    q: object,
    k: object,
    v: object,
    mask: object = None,
    *,
    causal: bool = False,
    scale: float | None = None,
    window: int = 0,
    softcap: float = 0,
    out: object = None,
) -> Any:
    """softmax(scale * q @ k^T + mask) @ v, without ever holding all the scores.

    Query i stands at position p = i + keys - queries. A query that sees no key gives zeros.

    Args:
        q: [..., heads, queries, size], of float32.
        k: [..., kv_heads, keys, size], of float32, float16 or bfloat16. kv_heads divides heads.
        v: [..., kv_heads, keys, value_size], of k's dtype.
        mask: broadcasts to [..., heads, queries, keys]. It is float32, and added to the scores; or
            bool, and False hides a key.
        causal: hides the keys after p.
        scale: by default 1 / sqrt(size).
        window: hides the keys up to p - window; 0 is off.
        softcap: c turns a score s into c * tanh(s / c); 0 is off.

    Returns:
        [..., heads, queries, value_size].
    """
    if scale == 0:
        raise ValueError("scale must not be 0")
    if any(isinstance(operand, Value) for operand in (q, k, v, mask)):
        refuse_out(out)
        if isinstance(mask, Value) and mask.dtype == np.bool_:
            mask = mask.astype(np.bool_)  # a comparison's 1 and 0 are not to be added
        options = {"causal": causal, "scale": scale, "window": window, "softcap": softcap}
        return apply("attention", (q, k, v) if mask is None else (q, k, v, mask), options)

    queries, keys, values = _core.as_array(q, "q"), _core.as_array(k, "k"), _core.as_array(v, "v")
    if not (
        queries.ndim == keys.ndim >= 2
        and queries.shape[:-3] == keys.shape[:-3]
        and queries.shape[-1] == keys.shape[-1]
        and keys.shape[:-1] == values.shape[:-1]
    ):
        raise ValueError(
            f"q, k and v have shapes {queries.shape}, {keys.shape} and {values.shape}, but must be"
            " [..., heads, queries, size], [..., kv_heads, keys, size] and"
            " [..., kv_heads, keys, value_size]"
        )
    shape = (*queries.shape[:-1], values.shape[-1])
    scores = None if mask is None else _scores(mask, (*shape[:-1], keys.shape[-2]))
    queries, keys, values = _four_axes(queries), _four_axes(keys), _four_axes(values)
    sizes = queries.shape[1], keys.shape[1], keys.shape[3], values.shape[3]
    if 0 in sizes:
        raise ValueError(f"heads, kv_heads, size and value_size are {sizes}, but none may be 0")
    kernel = _describe(*sizes, scale or 0, bool(causal), window, softcap, keys.dtype)
    return kernel.run(queries, keys, values, scores, shape, out)


def _four_axes(array: Array) -> Array:
    last = (1, *array.shape)[-3:]
    return array.reshape(math.prod(array.shape[:-3]), *last)


def _scores(mask: object, shape: tuple[int, ...]) -> Array:
    scores = _core.as_array(mask, "mask")
    if scores.dtype == np.bool_:
        scores = np.where(scores, np.float32(0), np.float32(-np.inf))
    try:
        # Rows are made dense first, so that no copy is as large as all the scores.
        rows = np.ascontiguousarray(np.broadcast_to(scores, (*scores.shape[:-1], shape[-1])))
        return _four_axes(np.broadcast_to(rows, shape))
    except ValueError:
        raise ValueError(f"mask has shape {scores.shape}, but must broadcast to {shape}") from None
