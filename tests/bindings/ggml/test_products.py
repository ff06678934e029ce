"""Graphs that read weights, with the plugin and without."""

import ctypes as c

import numpy as np
import pytest
from ggml_host import (
    Graph,
    Type,
    cpu_device,
    ggml,
    quantize,
    read,
    relative_error,
    type_for_weights,
)

NAMES = "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS MXFP4 F16 BF16"
TYPES = [pytest.param(Type[name], id=name) for name in NAMES.split()]


def activations(random, *shape):
    """They quantize exactly in groups of 32, but not with the host's scales of f16."""
    x = random.integers(-127, 128, shape).astype(np.float64)
    x[..., ::16] = 127
    return x * 2.0 ** -(np.arange(shape[-1]) // 32 % 3) * 1.001


def product(type, seed, threads):
    random, graph = np.random.default_rng([type, seed]), Graph()
    n, k = random.integers(1, 200), 256 * random.integers(1, 4)
    if type in (Type.F16, Type.BF16):
        k -= random.integers(256)
    if seed % 2 == 0:
        w = random.normal(size=(n, k))
        x = activations(random, *random.integers(1, 3, 2), random.choice([1, 3, 9, 70]), k)
        node = graph.mul_mat(graph.weight(w, type), graph.strided(x, random))
        right = x @ quantize(w, type)[1].T
    else:
        w = random.normal(size=(6, n, k))
        tokens = random.choice([1, 2, 60])
        ids = np.argsort(random.random((tokens, 6)))[:, :4]
        x = activations(random, tokens, random.choice([1, 2, 4]), k)
        sources = graph.strided(x, random), graph.strided(ids, random, Type.I32)
        node = graph.mul_mat_id(graph.weight(w, type), *sources)
        rows = x[:, np.arange(4) % x.shape[1]]
        everyone = rows @ quantize(w, type)[1].reshape(-1, k).T
        right = np.take_along_axis(everyone.reshape(tokens, 4, 6, n), ids[..., None, None], 2)
    return graph.run([node], threads)[0], right


@pytest.mark.parametrize("type", TYPES)
def test_products(ours, theirs, type):
    for seed in range(6):
        got, right = ours(product, type, seed, 1)
        assert relative_error(got, right) < 1e-5
        assert relative_error(theirs(product, type, seed, 1)[0], right) < 0.03
        np.testing.assert_array_equal(ours(product, type, seed, 3)[0], got)


def two_experts(ids):
    graph = Graph()
    w = graph.weight(np.ones((2, 1, 32)) * [[[1]], [[2]]], Type.Q4_0)
    x = graph.input(np.ones((2, 1, 32)) * [[[1]], [[2]]])
    return graph.run([graph.mul_mat_id(w, x, graph.input(np.array(ids), Type.I32))])[0]


def test_a_token_may_choose_an_expert_twice_or_none(ours):
    np.testing.assert_allclose(ours(two_experts, [[0, 0], [0, 1]]), [32, 32, 64, 128], rtol=1e-6)
    np.testing.assert_allclose(ours(two_experts, [[-1, 0], [1, -1]]), [0, 32, 128, 0], rtol=1e-6)


def other_uses(type):
    random, graph = np.random.default_rng(type), Graph()
    values = random.normal(size=(3, 40, 256))
    tables = [graph.weight(values[0], type) for _ in range(3)]
    stack = graph.weight(values, type)
    x = graph.input(random.normal(size=(3, 5, 256)))
    ids = graph.input(np.array([39, 0, 17]), Type.I32)
    nodes = [
        graph.get_rows(tables[0], ids),
        graph.mul_mat(
            graph.reshape_2d(tables[1], 512, 20), graph.reshape_2d(graph.concat(x, x, 0), 512, 15)
        ),
        graph.cast(tables[2], Type.F32),
        graph.mul_mat(stack, x),
    ]
    return graph.run(nodes, 2)


@pytest.mark.parametrize("type", TYPES)
def test_weights_serve_any_other_node(ours, theirs, type):
    (rows, *others), (their_rows, *their_others) = ours(other_uses, type), theirs(other_uses, type)
    np.testing.assert_allclose(rows, their_rows, atol=1e-6)
    for got, right in zip(others, their_others, strict=True):
        assert relative_error(got, right) < 1e-5


def overwritten(type):
    random, graph = np.random.default_rng(type), Graph()
    values = random.normal(size=(20, 256))
    weight, data = graph.weight(values, type), quantize(values, type)[0]

    def read_and_write():
        np.testing.assert_array_equal(read(weight), data.ravel())
        ggml("backend_tensor_set", weight, data[7], data[0].nbytes, data[0].nbytes)

    node = graph.mul_mat(weight, graph.input(random.normal(size=(1, 256))))
    return graph.run([node], after_loading=read_and_write)[0]


@pytest.mark.parametrize("type", TYPES)
def test_weights_can_be_read_back_and_changed(ours, theirs, type):
    got = ours(overwritten, type)
    assert got[1] == got[7]
    assert relative_error(got, theirs(overwritten, type)) < 1e-5


def is_wanted(type, shape, operator, name):
    """Asks as llama.cpp does."""
    graph = Graph()
    weight = graph.tensor(graph.weights, type, shape)
    ggml("set_name", weight, name)
    other = (Type.I32, [512]) if operator == "get_rows" else (Type.F32, [*shape[:-2], 512, 256])
    node = getattr(graph, operator)(weight, graph.tensor(graph.context, *other))
    buffer_field = c.c_void_p.from_address(weight + 8)
    buffer_field.value = ggml("backend_buft_alloc_buffer", type_for_weights(), 0)
    return ggml("backend_dev_supports_op", cpu_device(), node, returns=c.c_bool)


def test_it_asks_only_for_what_it_computes_and_can_hold(ours):
    assert ours(is_wanted, Type.Q4_K, [8, 256], "mul_mat", b"w")
    assert ours(is_wanted, Type.Q4_K, [8, 256], "get_rows", b"token_embd.weight")
    assert not ours(is_wanted, Type.Q4_K, [8, 256], "get_rows", b"position_embd.weight")
    assert not ours(is_wanted, Type.IQ2_XS, [8, 256], "mul_mat", b"w")
    assert not ours(is_wanted, Type.F32, [8, 256], "mul_mat", b"w")
    assert not ours(is_wanted, Type.Q4_K, [2, 8, 256], "mul_mat", b"w")
    assert not ours(is_wanted, Type.Q4_K, [1 << 40, 256], "mul_mat", b"larger than memory")
