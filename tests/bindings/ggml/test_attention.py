"""Attention of random shapes, strides and masks, with the plugin and without."""

import numpy as np
import pytest
from ggml_host import Graph, Type, ggml, has, quantize, relative_error

# Float arithmetic stays under this. The host rounds its queries, and does not.
EXACT = 5e-6


def draw_mask(random, batch, queries, keys):
    """Causal, perhaps with a window, over a cache that sequences may share."""
    used = random.integers(queries, keys + 1)
    distance = np.arange(used - queries, used)[:, None] - np.arange(keys)
    shown = (distance >= 0) & (distance < random.choice([5, 150, keys]))
    sequences = random.choice([1, 1, 4])
    owners = np.arange(keys) // random.choice([1, 60]) % sequences
    owners[used - queries : used] = np.arange(queries) % sequences
    shown &= owners[used - queries : used, None] == owners
    added = random.integers(-2, 1, (random.choice([1, batch]), 1, queries, keys))
    return np.where(shown, added * (random.random() < 0.3), -np.inf)


class Case:
    def __init__(self, seed, cache):
        self.random = random = np.random.default_rng([seed, cache])
        batch, kv_heads, group = (
            random.choice([1, 1, 2]),
            random.integers(1, 3),
            random.integers(1, 5),
        )
        queries, keys = random.choice([1, 4, 37]), random.choice([64, 256, 1280])
        sizes = random.choice([32, 64] if cache == Type.Q8_0 else [32, 40, 64], 2)
        self.cache, self.group = cache, group
        self.q = random.normal(size=(batch, kv_heads * group, queries, sizes[0])).astype(np.float32)
        self.k, self.v = (random.normal(size=(batch, kv_heads, keys, size)) for size in sizes)
        self.mask = draw_mask(random, batch, queries, keys)
        self.sinks = 3 * random.normal(size=kv_heads * group) if seed % 3 == 0 else None
        self.scale, self.softcap = 0.2, float(random.choice([0, 0, 3]))

    def right(self, k, v):
        k, v = (np.repeat(x, self.group, 1) for x in (k, v))
        scores = self.scale * self.q @ k.swapaxes(2, 3)
        if self.softcap:
            scores = self.softcap * np.tanh(scores / self.softcap)
        weights = np.exp(scores + self.mask)
        sinks = 0 if self.sinks is None else np.exp(self.sinks)[:, None, None]
        return weights @ v / (weights.sum(-1, keepdims=True) + sinks)

    def stored(self, x):
        return quantize(x, self.cache)[1]

    def padded_mask(self, graph, type):
        """As older hosts want it."""
        rows = [(0, 0), (0, 0), (0, -self.mask.shape[2] % 64), (0, 0)]
        return graph.input(np.pad(self.mask, rows, constant_values=-np.inf), type)


def flash(seed, cache, threads, alibi=0.0, value_type=None):
    case, graph = Case(seed, cache), Graph()
    q = graph.strided(case.q, case.random)
    k = graph.strided(case.k, case.random, cache)
    v = graph.strided(case.v, case.random, value_type or cache)
    mask = case.padded_mask(graph, Type.F16)
    node = graph.flash_attn_ext(q, k, v, mask, case.scale, alibi, case.softcap)
    if case.sinks is not None:
        ggml("flash_attn_ext_add_sinks", node, graph.input(case.sinks))
    right = case.right(case.stored(case.k), case.stored(case.v))
    return graph.run([node], threads)[0], right.swapaxes(1, 2)


def flash_with_rows(seed, cache, threads):
    case, graph = Case(seed, cache), Graph()
    batch, keys = len(case.q), case.k.shape[2]
    rows = (np.arange(keys) * case.random.choice([1, 3]) + 7 * np.arange(batch)[:, None]) % keys
    rows[:, (case.mask == -np.inf).all((0, 1, 2))] = -1
    k, v = (graph.strided(x[:1], case.random, cache) for x in (case.k, case.v))
    sources = graph.input(case.q), k, v, case.padded_mask(graph, Type.F16)
    node = graph.flash_attn_ext_rows(
        *sources, graph.input(rows, Type.I32), case.scale, 0.0, case.softcap
    )
    case.sinks = None
    right = case.right(*(case.stored(x[0])[:, rows].swapaxes(0, 1) for x in (case.k, case.v)))
    return graph.run([node], threads)[0], right.swapaxes(1, 2)


def written_out(seed, cache, threads, reader=None):
    case, graph = Case(seed, cache), Graph()
    # The host may reuse the memory of a q that is no input.
    q = graph.cont(graph.input(case.q))
    scores = graph.mul_mat(graph.strided(case.k, case.random, cache), q)
    scale = case.scale
    if case.softcap:
        scores = graph.scale(
            graph.tanh(graph.scale(scores, scale / case.softcap)), 2 * case.softcap
        )
        scale = 0.5
    mask = case.padded_mask(graph, Type.F16 if seed % 2 else Type.F32)
    weights = graph.soft_max_ext(scores, mask, scale, 0.0)
    ggml("set_name", weights, b"kq_soft_max-0")
    if case.sinks is not None:
        ggml("soft_max_add_sinks", weights, graph.input(case.sinks))
    nodes = [graph.mul_mat(graph.strided(case.v.swapaxes(2, 3), case.random, cache), weights)]
    if reader is not None:
        view = graph.transpose(weights)
        nodes.append(
            {"program": weights, "node": graph.sqr(weights), "view": graph.cont(view)}[reader]
        )
    right = case.right(case.stored(case.k), case.stored(case.v))
    return np.concatenate(graph.run(nodes, threads)), right


@pytest.mark.parametrize(
    ("form", "cache"),
    [(flash, cache) for cache in (Type.F16, Type.BF16, Type.Q8_0)]
    + [(flash_with_rows, cache) for cache in (Type.F16, Type.Q8_0)]
    + [(written_out, cache) for cache in (Type.F16, Type.BF16)],
)
def test_attention(ours, theirs, form, cache):
    if form == flash_with_rows and not theirs(has, "flash_attn_ext_rows"):
        pytest.skip("this ggml has no list of rows")
    for seed in range(24):
        got, right = ours(form, seed, cache, 1)
        assert relative_error(got, right) < EXACT, seed
        assert relative_error(theirs(form, seed, cache, 1)[0], right) < 0.03, seed
        np.testing.assert_array_equal(ours(form, seed, cache, 3)[0], got)


@pytest.mark.parametrize("unknown", [(8.0, None), (0.0, Type.F16)], ids=["ALiBi", "two types"])
def test_what_it_does_not_know_stays_with_the_host(ours, theirs, unknown):
    arguments = flash, 1, Type.Q8_0, 1, *unknown
    np.testing.assert_array_equal(ours(*arguments)[0], theirs(*arguments)[0])


@pytest.mark.parametrize("reader", ["program", "node", "view"])
def test_a_softmax_that_something_else_reads_is_computed(ours, theirs, reader):
    for seed in range(4):
        arguments = written_out, seed, Type.F16, 2, reader
        np.testing.assert_array_equal(ours(*arguments)[0], theirs(*arguments)[0])
