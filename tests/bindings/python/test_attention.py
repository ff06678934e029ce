import tracemalloc

import jitkern as jk
import ml_dtypes
import numpy as np
import pytest
from support import Tensor, assert_close, normal, read_only, softmax


def expected(q, k, v, mask=0, causal=False, scale=None, window=0, softcap=0):
    q, k, v = (array.astype(np.float64) for array in (q, k, v))
    if q.ndim > 2:
        k, v = (np.repeat(array, q.shape[-3] // k.shape[-3], -3) for array in (k, v))
    scores = q @ k.swapaxes(-1, -2) * (scale or q.shape[-1] ** -0.5)
    if softcap:
        scores = softcap * np.tanh(scores / softcap)
    queries, keys = scores.shape[-2:]
    behind = np.arange(queries)[:, None] + keys - queries - np.arange(keys)
    hidden = (behind < 0) & causal | (behind >= (window or keys))
    return softmax(np.where(hidden, -np.inf, scores + mask)) @ v


@pytest.fixture(params=["arrays", "trace"])
def attention(request):
    return jk.attention if request.param == "arrays" else jk.fuse(jk.attention)


@pytest.mark.parametrize(
    "options", [{}, {"causal": True}, {"causal": True, "window": 3, "scale": 0.5, "softcap": 2}]
)
@pytest.mark.parametrize("leading", [(), (2,), (2, 3)])
def test_grouped_heads(attention, leading, options):
    q, k, v = normal(*leading, 6, 5, 16), normal(*leading, 2, 9, 16), normal(*leading, 2, 9, 24)
    assert_close(attention(q, k, v, **options), expected(q, k, v, **options))


@pytest.mark.parametrize("shape", [(9,), (5, 9), (3, 5, 9), (2, 1, 1, 9), (2, 3, 5, 9)])
def test_mask(attention, shape):
    q, k, v, mask = normal(2, 3, 5, 8), normal(2, 3, 9, 8), normal(2, 3, 9, 8), normal(*shape)
    assert_close(attention(q, k, v, mask), expected(q, k, v, mask))
    visible = mask > np.median(mask, -1, keepdims=True)
    assert_close(attention(q, k, v, visible), expected(q, k, v, np.where(visible, 0, -np.inf)))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_part_of_a_cache_is_not_copied(dtype):
    cache = normal(2, 1024, 2, 64, dtype=dtype)
    cache[:, 1000:] = np.nan
    k, v = cache[:, :1000].swapaxes(1, 2)
    q = normal(4, 1, 64)
    tracemalloc.start()
    y = jk.attention(q, k, v, causal=True)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_close(y, expected(q, k, v))
    assert peak < k.nbytes / 8


def test_layouts():
    q, k, v = normal(5, 8), normal(9, 8), normal(9, 8)
    wanted = expected(q, k, v)
    assert_close(jk.attention(Tensor(q), np.asfortranarray(k), read_only(v)), wanted)
    assert_close(jk.attention(q, k[::-1], v[::-1], out=np.empty_like(q, order="F")), wanted)
    assert_close(jk.attention(q, k, v, out=q), wanted)


def test_empty():
    x = normal(2, 3, 8)
    assert jk.attention(x[:, :0], x, x).shape == (2, 0, 8)
    assert jk.attention(x[None][:0], x[None][:0], x[None][:0]).shape == (0, 2, 3, 8)
    assert_close(jk.attention(x, x[:, :0], x[:, :0]), np.zeros_like(x), 0)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda x: jk.attention(x, x[..., :4], x), ValueError, "shapes"),
        (lambda x: jk.attention(x, x, x[:, :2]), ValueError, "shapes"),
        (lambda x: jk.attention(x, x[:2], x[:2]), ValueError, "heads"),
        (lambda x: jk.attention(x, x[:0], x[:0]), ValueError, "kv_heads"),
        (lambda x: jk.attention(x, x, x, x), ValueError, "mask"),
        (lambda x: jk.attention(x, x, x, np.ones(3)), TypeError, "mask is float64"),
        (lambda x: jk.attention(x.astype(float), x, x), TypeError, "q is float64"),
        (lambda x: jk.attention(x, x, x.astype(np.float16)), TypeError, "v is float16"),
        (lambda x: jk.attention(x, x, x, window=-1), ValueError, "window"),
        (lambda x: jk.attention(x, x, None), TypeError, "v must be"),
    ],
)
def test_mistakes(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(normal(5, 3, 8))
