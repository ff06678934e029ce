"""The options `precision` and `padding`, wherever Python offers them."""

import re

import jitkern as jk
import jitkern.onnxruntime as plugin
import numpy as np
import onnx
import onnxruntime
import pytest
from jitkern.onnxruntime.__main__ import main
from onnx_support import assert_agrees, parse, plain, regions
from onnxruntime.quantization import quantize_dynamic
from support import normal

OURS = plugin.get_ep_name()


def encoder(output):
    layers = "\n".join(
        f"""n{i} = LayerNormalization(h{i}, ones)
        q{i} = MatMul(n{i}, wq)  k{i} = MatMul(n{i}, wk)  t{i} = Transpose<perm = [0, 2, 1]>(k{i})
        s{i} = MatMul(q{i}, t{i})  a{i} = Add(s{i}, added)  p{i} = Softmax(a{i})
        o{i} = MatMul(p{i}, n{i})  f{i} = MatMul(o{i}, wf)  h{i + 1} = Add(h{i}, f{i})"""
        for i in range(2)
    )
    return parse(
        f"""(float[B, T, 64] h0, int64[B, T] mask) => ({output}) {{
            shown = Cast<to = 1>(mask)  hidden = Sub(one, shown)  filled = Mul(hidden, fill)
            added = Unsqueeze(filled, axes)
            {layers}
            first = Gather<axis = 1>(h2, zero) }}""",
        **{name: normal(64, 64) / 16 for name in ("wq", "wk", "wf")},
        ones=np.ones(64, np.float32),
        one=np.float32(1),
        fill=np.float32(-10000),
        axes=[1],
        zero=0,
    )


@pytest.fixture
def feed():
    masks = ["111111", "111000", "000111", "101001", "000000"]
    return {"h0": normal(5, 6, 64), "mask": np.array([list(map(int, mask)) for mask in masks])}


@pytest.fixture
def dense():
    """Its activations have outliers of both signs, as a transformer's do."""
    text = "(float[N, 256] x) => (float[N, 256] y) { h = MatMul(x, w) y = MatMul(h, u) }"
    x = normal(32, 256)
    x[0, 0] = 30
    x[1, 0] = -30
    return parse(text, w=normal(256, 256) / 16, u=normal(256, 256) / 16), {"x": x}


def error_of(own, model, feed):
    wanted = plain(model).run(None, feed)[0]
    return np.linalg.norm(own.run(None, feed)[0] - wanted) / np.linalg.norm(wanted)


def test_a_classifier_agrees_for_any_mask(feed):
    # The scores of a wholly hidden sequence are rounded where they meet -10,000.
    assert_agrees(encoder("first"), feed, 2e-3)
    assert_agrees(encoder("first"), {name: array[:-1] for name, array in feed.items()})


def test_skipped_padding_is_zero(feed):
    model = encoder("h2")
    ours = plugin.InferenceSession(model, padding="skip").run(None, feed)[0]
    wanted = plain(model).run(None, feed)[0] * feed["mask"][..., None]
    np.testing.assert_allclose(ours, wanted, atol=1e-5)
    assert not ours[feed["mask"] == 0].any()


def test_a_node_of_the_host_gets_no_zeros(feed):
    model = onnx.load_from_string(encoder("h2"))
    model.graph.node.append(onnx.helper.make_node("Einsum", ["h2"], ["sum"], equation="btc->bc"))
    model.graph.output[0].name = "sum"
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(normal(64, 1024) / 64, "wq"))
    model.graph.initializer[1].CopyFrom(onnx.numpy_helper.from_array(normal(64, 1024) / 64, "wk"))
    own = assert_agrees(model.SerializeToString(), feed, 1e-2, whole=False, padding="skip")
    assert regions(own)


def test_int8_leaves_tiny_weights_in_float():
    model = parse("(float[N, 64] x) => (y) { y = MatMul(x, w) }", w=normal(64, 64) * 1e-6)
    own = plugin.InferenceSession(model, precision="int8")
    assert error_of(own, model, {"x": normal(3, 64)}) < 1e-6


def test_int8_has_a_third_of_the_error_of_dynamic_quantization(dense, tmp_path):
    model, feed = dense
    quantize_dynamic(onnx.load_from_string(model), tmp_path / "int8.onnx")
    theirs = error_of(plain(tmp_path / "int8.onnx"), model, feed)
    ours = error_of(plugin.InferenceSession(model, precision="int8"), model, feed)
    assert 1e-3 < ours < theirs / 3


def test_int8_gives_matmul_nbits_the_activations_of_level_4():
    codes = np.random.default_rng(0).integers(0, 256, (20, 2, 16), np.uint8)
    scales, feed = normal(20, 2), {"x": normal(5, 64)}

    def run(level, **options):
        attributes = f"K = 64, N = 20, bits = 4, block_size = 32, accuracy_level = {level}"
        text = f"(float[M, 64] x) => (y) {{ y = com.microsoft.MatMulNBits<{attributes}>(x, w, s) }}"
        return plugin.InferenceSession(parse(text, w=codes, s=scales), **options).run(None, feed)[0]

    np.testing.assert_array_equal(run(0, precision="int8"), run(4))
    assert (run(0) != run(4)).any()


def test_an_option_may_come_in_any_way(dense):
    model, feed = dense
    wanted = plugin.InferenceSession(model, precision="int8").run(None, feed)[0]
    held = onnxruntime.SessionOptions()
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == OURS]
    held.add_provider_for_devices(devices, {"precision": "int8"})
    for own in (
        plugin.InferenceSession(model, precision=" INT8 "),
        plugin.InferenceSession(model, providers=[(OURS, {"precision": "int8"})]),
        plugin.InferenceSession(model, held),
        onnxruntime.InferenceSession(model, held),
    ):
        np.testing.assert_array_equal(own.run(None, feed)[0], wanted)


def test_an_option_serves_one_session(dense):
    options = onnxruntime.SessionOptions()
    for keywords in {}, {"precision": "int8"}, {}, {"precision": "int8"}:
        error = error_of(plugin.InferenceSession(dense[0], options, **keywords), *dense)
        assert (error > 1e-4) == bool(keywords)
        assert error_of(onnxruntime.InferenceSession(dense[0], options), *dense) < 1e-4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"precision": "int4"}, "precision must be exact or int8"),
        ({"padding": "none"}, "padding must be exact or skip"),
        ({"precison": "int8"}, "there are precision and padding"),
    ],
)
def test_a_bad_option_lists_the_good_ones(dense, options, words):
    with pytest.raises(ValueError, match=words):
        plugin.InferenceSession(dense[0], **options)
    held = onnxruntime.SessionOptions()
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == OURS]
    held.add_provider_for_devices(devices, options)
    with pytest.raises(Exception, match=words):
        onnxruntime.InferenceSession(dense[0], held, enable_fallback=0)


def test_the_command_reports_what_each_option_does(tmp_path, capsys):
    (tmp_path / "m.onnx").write_bytes(encoder("h2"))
    main([str(tmp_path / "m.onnx"), "--precision", "INT8", "--padding=skip", "--seconds", "0"])
    int8, skip, both = capsys.readouterr().out.splitlines()[-3:]
    assert int8.startswith("With --precision int8:")
    assert "50% of the values are now 0" in skip
    assert both.startswith("With --precision int8 --padding skip:")
    errors = [float(line.split("difference: ")[1].split()[0]) for line in (int8, skip)]
    assert errors[0] > 1e-3 > 1e-5 > errors[1]


def test_programs_and_functions_take_the_options():
    x, w, ragged = normal(4, 64), normal(64, 32), normal(40, 32)
    program = jk.compile(
        "y = matmul(x, w)", {"x": x.shape}, {"w": w}, outputs="y", precision="int8"
    )
    function = jk.fuse(precision="int8")(lambda x: x @ w)
    name = re.search("packed as (Q8_0|Pairs8)", program.explain())[1]
    wanted = jk.Linear(w.T, format=name, compute="i8")(x)
    np.testing.assert_array_equal(program(x), wanted)
    np.testing.assert_array_equal(function(x), wanted)
    assert "packed as f32" in jk.fuse(lambda x: x @ ragged, precision="int8").explain(x[:, :40])
    with pytest.raises(ValueError, match="padding must be exact or skip"):
        jk.fuse(lambda x: x, padding="yes")
