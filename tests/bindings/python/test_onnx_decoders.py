"""Attention over a cache, as a graph's operator and as GroupQueryAttention."""

import jitkern as jk
import numpy as np
import onnxruntime
import pytest
from onnx_support import assert_agrees, parse, plain, session
from support import normal

SIZE = 16


def decoder(attributes="", layers=1):
    """As onnxruntime-genai writes one: the lengths come from a mask."""
    cache = "float[B, 2, P, D]"
    inputs = ", ".join(f"{cache} k{i}, {cache} v{i}" for i in range(layers))
    outputs = ", ".join(f"new_k{i}, new_v{i}" for i in range(layers))
    steps = "\n".join(
        f"""p{i} = MatMul(h{i}, w)
        h{i + 1}, new_k{i}, new_v{i} = com.microsoft.GroupQueryAttention
            <num_heads = 4, kv_num_heads = 2, do_rotary = 1{attributes}>
            (p{i}, , , k{i}, v{i}, last, total, cos, sin)"""
        for i in range(layers)
    )
    turns = np.outer(np.arange(64), normal(SIZE // 2)).astype(np.float32)
    return parse(
        f"""(float[B, T, 64] h0, int64[B, L] mask, {inputs}) => (h{layers}, {outputs}) {{
            count = ReduceSum<keepdims = 0>(mask, ones)  less = Sub(count, ones)
            last = Cast<to = 6>(less)
            shape = Shape(mask)  length = Gather(shape, one)  total = Cast<to = 6>(length)
            {steps} }}""",
        w=normal(64, 8 * SIZE) / 8,
        cos=np.cos(turns),
        sin=np.sin(turns),
        one=1,
        ones=[1],
    )


def feed_of(lengths, tokens, room, layers=1):
    mask = np.arange(max(lengths)) < np.array(lengths)[:, None]
    feed = {"h0": normal(len(lengths), tokens, 64), "mask": mask.astype(np.int64)}
    names = [f"{kind}{i}" for i in range(layers) for kind in "kv"]
    return feed | {name: normal(len(lengths), 2, room, SIZE) for name in names}


@pytest.mark.parametrize("attributes", ["", ", local_window_size = 3, rotary_interleaved = 1"])
def test_a_decoder_is_one_region(attributes):
    calls = [([7, 3], 7, 0), ([8, 4], 1, 7), ([8, 4], 1, 20), ([9], 4, 5), ([5, 1], 5, 20)]
    assert_agrees(decoder(attributes, 2), [feed_of(*call, layers=2) for call in calls])


def test_a_shared_cache_is_updated_in_place():
    model, first = decoder(), feed_of([3], 3, 12)
    steps = [first, *(feed_of([length], 1, 12) for length in (4, 5, 6))]

    def generate(own):
        caches = {
            n: onnxruntime.OrtValue.ortvalue_from_numpy(first[n].copy()) for n in ("k0", "v0")
        }
        results = []
        for feed in steps:
            binding = own.io_binding()
            binding.bind_cpu_input("h0", feed["h0"])
            binding.bind_cpu_input("mask", feed["mask"])
            binding.bind_output("h1")
            for name, cache in caches.items():
                binding.bind_ortvalue_input(name, cache)
                binding.bind_ortvalue_output(f"new_{name}", cache)
            own.run_with_iobinding(binding)
            results.append(binding.get_outputs()[0].numpy().copy())
        return [*results, *(cache.numpy().copy() for cache in caches.values())]

    results = generate(session(model))
    for ours, theirs in zip(results, generate(plain(model)), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    # A copy would have zeros there.
    np.testing.assert_array_equal(results[-1][:, :, 6:], first["v0"][:, :, 6:])


def test_a_window_of_two_averages_neighbours():
    model = parse(
        """(float[1, 4, 16] q, float[1, 4, 16] v, int32[1] last, int32 total) => (y, a, b) {
            y, a, b = com.microsoft.GroupQueryAttention
                <num_heads = 1, kv_num_heads = 1, local_window_size = 2>(q, q, v, , , last, total)
        }"""
    )
    v = np.float32([1, 2, 4, 8]).repeat(16).reshape(1, 4, 16)
    feed = {"q": 0 * v, "v": v, "last": np.int32([3]), "total": np.array(4, np.int32)}
    np.testing.assert_allclose(session(model).run(None, feed)[0][0, :, 0], [1, 1.5, 3, 6], 1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_cached_attention_appends_to_each_sequence(dtype):
    q, k, v = normal(2, 4, 3, SIZE), normal(2, 2, 3, SIZE), normal(2, 2, 3, SIZE)
    old_k, old_v = (normal(2, 2, 5, SIZE).astype(dtype) for _ in "kv")
    y, new_k, new_v = jk.cached_attention(q, k, v, old_k, old_v, np.array([5, 1]))
    for i, start in enumerate([5, 1]):
        keys, values = (
            np.concatenate([old[i, :, :start], new[i].astype(dtype)], 1)
            for old, new in ((old_k, k), (old_v, v))
        )
        for cache, rows in (new_k, keys), (new_v, values):
            np.testing.assert_array_equal(cache[i], np.pad(rows, [(0, 0), (0, 5 - start), (0, 0)]))
        scores = q[i] @ keys.repeat(2, 0).swapaxes(1, 2) / SIZE**0.5
        weights = np.exp(scores) * np.tri(3, start + 3, start)
        wanted = weights / weights.sum(-1, keepdims=True) @ values.repeat(2, 0)
        np.testing.assert_allclose(y[i], wanted, atol=1e-5)


@pytest.mark.parametrize("start", [-1, 6])
def test_a_start_outside_the_cache_is_refused(start):
    q, cache = normal(1, 2, 3, SIZE), normal(1, 2, 5, SIZE)
    with pytest.raises((IndexError, ValueError), match=f"has {start} earlier tokens"):
        jk.cached_attention(q, q, q, cache, cache, np.array([start]))
