"""Convolutions, pools and recurrent layers give what ONNX Runtime gives."""

import jitkern as jk
import numpy as np
import onnxruntime
import pytest
from onnx_support import assert_agrees, parse, plain, session

F = np.float32


def noise(*shape, dtype=F):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def declared(name, array):
    kind = {"float32": "float", "float16": "float16", "int32": "int32"}[array.dtype.name]
    return f"{kind}{list(array.shape)} {name}"


def single(node, x, opset=21, **weights):
    """The model of one node, with fixed sizes, and its input."""
    return parse(f"({declared('x', x)}) => (y) {{ y = {node} }}", opset, **weights), {"x": x}


def assert_left(model, feed):
    with pytest.raises(Exception, match="fallback to CPU EP has been explicitly disabled"):
        session(model)
    assert_agrees(model, feed, whole=False)


@pytest.mark.parametrize("auto_pad", ["SAME_UPPER", "SAME_LOWER"])
@pytest.mark.parametrize(
    "node",
    [
        "MaxPool<kernel_shape=[3], dilations=[2], PAD>(x)",
        "AveragePool<kernel_shape=[3], dilations=[2], PAD>(x)",
        "MaxPool<kernel_shape=[1], strides=[4], dilations=[2], PAD>(x)",
        "AveragePool<kernel_shape=[1], strides=[4], count_include_pad=1, PAD>(x)",
        "Conv<strides=[4], PAD>(x, w)",
        "ConvTranspose<strides=[2], PAD>(x, w)",
    ],
)
def test_the_hosts_own_same_padding_stays_with_it(node, auto_pad):
    node = node.replace("PAD", f'auto_pad="{auto_pad}"')
    assert_left(*single(node, noise(1, 2, 12), w=noise(2, 2, 1)))


@pytest.mark.parametrize("auto_pad", ["SAME_UPPER", "SAME_LOWER"])
@pytest.mark.parametrize("size", [7, 8])
def test_same_padding_with_a_stride_just_past_the_window_is_taken(auto_pad, size):
    node = f'Conv<strides=[2, 2], auto_pad="{auto_pad}">(x, w)'
    assert_agrees(*single(node, noise(1, 2, size, size), w=noise(3, 2, 1, 1)))


def test_pads_beside_auto_pad_stay_with_the_host():
    node = 'MaxPool<kernel_shape=[3], auto_pad="VALID", pads=[1, 1]>(x)'
    assert_left(*single(node, noise(1, 2, 9)))


@pytest.mark.parametrize("opset", [17, 19])
@pytest.mark.parametrize("ceil_mode", [0, 1])
@pytest.mark.parametrize("height", [2, 4, 5, 6])
@pytest.mark.parametrize("start", ["MaxPool<", "AveragePool<", "AveragePool<count_include_pad=1,"])
def test_a_window_larger_than_the_image(start, height, ceil_mode, opset):
    attributes = f"kernel_shape=[8, 2], strides=[3, 2], pads=[1, 0, 0, 0], ceil_mode={ceil_mode}"
    host_departs = onnxruntime.__version__.startswith("1.24.") and "count" in start and opset < 19
    check = assert_left if host_departs and ceil_mode else assert_agrees
    check(*single(f"{start}{attributes}>(x)", noise(2, 3, height, 5), opset))


@pytest.mark.parametrize(
    "node",
    [
        "GlobalAveragePool(x)",
        "MaxPool<kernel_shape=[2, 2], pads=[1, 1, 1, 1]>(x)",
        'AveragePool<kernel_shape=[2, 2], strides=[2, 2], auto_pad="SAME_UPPER">(x)',
    ],
)
def test_a_pool_of_no_images_without_pixels(node):
    assert_agrees(*single(node, noise(0, 3, 0, 5)))


@pytest.mark.parametrize("operator", ["MaxPool", "AveragePool"])
def test_a_dilated_window_that_misses_the_image(operator):
    node = f"{operator}<kernel_shape=[2], dilations=[3], pads=[1, 1]>(x)"
    assert_agrees(*single(node, noise(1, 2, 2)))


@pytest.mark.parametrize("outputs", [2, 40])
@pytest.mark.parametrize("node", ["Conv<pads=[2, 1, 2, 1]>", "ConvTranspose"])
def test_an_image_without_pixels_gives_the_bias(node, outputs):
    filters = (4, outputs) if node == "ConvTranspose" else (outputs, 4)
    text = f"(float[N,4,H,W] x) => (y) {{ y = {node}(x, w, b) }}"
    model = parse(text, w=noise(*filters, 3, 3), b=noise(outputs))
    assert_agrees(model, {"x": noise(2, 4, 0, 5)})


@pytest.mark.parametrize("outputs", [1, 20])
@pytest.mark.parametrize("attributes", ["strides=[2, 2]", "strides=[4, 1]", "dilations=[2, 3]"])
def test_infinity_reaches_only_its_own_outputs_of_a_transposed_convolution(attributes, outputs):
    x = noise(1, 3, 5, 20)
    x[0, 1, 2, 7] = np.inf
    assert_agrees(*single(f"ConvTranspose<{attributes}>(x, w)", x, w=noise(3, outputs, 3, 3)))


@pytest.mark.parametrize("node", ["Conv", "Conv<group=4>", "ConvTranspose<strides=[2]>"])
def test_half_weights(node):
    w, b = noise(4, 1 if "group" in node else 4, 3, dtype=np.float16), noise(4, dtype=np.float16)
    assert_agrees(*single(f"{node}(x, w, b)", noise(1, 4, 9, dtype=np.float16), w=w, b=b), 2e-3)


def test_convolutions_of_the_same_weights_share_only_packings_that_fit():
    text = """(float[1,4,9,W] x) => (a, b, c, d, e, f) {
        a = Conv(x, w)
        b = Conv<pads=[1, 0, 2, 1], strides=[2, 1]>(x, w)
        c = ConvTranspose(x, w)
        d = ConvTranspose<strides=[2, 2]>(x, w)
        e = ConvTranspose<strides=[2, 2], pads=[1, 1, 0, 1]>(x, w)
        f = ConvTranspose<strides=[2, 2], dilations=[1, 2]>(x, w) }"""
    assert_agrees(parse(text, w=noise(4, 4, 3, 3)), {"x": noise(1, 4, 9, 11)})


@pytest.mark.parametrize("shape", [(2, 3, 1, 3000), (2, 3, 70, 90), (3, 3, 5, 2)])
def test_elementwise_work_after_a_convolution_that_keeps_planes(shape):
    text = """(float[N,3,H,W] x) => (y) {
        c = Conv<pads=[1, 1, 1, 1]>(x, w) s = Mul(c, scale) t = Tanh(s) y = Add(t, x) }"""
    model = parse(text, w=noise(3, 3, 3, 3), scale=noise(3, 1, 1))
    assert_agrees(model, {"x": noise(*shape)})


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("image", [(1, 1), (3, 2), (4, 4), (12, 20)])
@pytest.mark.parametrize(
    ("node", "filters"),
    [
        ("Conv<pads=[2, 1, 2, 2], dilations=[2, 1], strides=[1, 2]>", (20, 6, 3, 3)),
        ('Conv<group=2, auto_pad="SAME_LOWER">', (20, 3, 2, 2)),
        ("ConvTranspose<strides=[2, 3], pads=[1, 0, 0, 1], output_padding=[1, 0]>", (6, 20, 3, 2)),
        ('ConvTranspose<group=2, strides=[2, 2], auto_pad="SAME_UPPER">', (6, 10, 3, 3)),
    ],
)
def test_a_convolution_whose_weights_are_inputs(node, filters, image, channels_last):
    shape, order = (
        ((2, *image, 6), [0, 3, 1, 2]) if channels_last else ((2, 6, *image), [0, 1, 2, 3])
    )
    feed = {"x": noise(*shape), "w": noise(*filters), "b": noise(20)}
    text = f"""({", ".join(declared(*item) for item in feed.items())}) => (y) {{
        t = Transpose<perm={order}>(x) c = {node}(t, w, b) r = Relu(c) y = Mul(r, scale) }}"""
    assert_agrees(parse(text, scale=noise(20, 1, 1)), feed)


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("image", [(1, 1), (4, 4), (5, 7)])
@pytest.mark.parametrize(
    "attributes", ["group=1", "group=2", "pads=[1, 0, 0, 0], strides=[2, 1]", "pads=[0, 0, 0, 1]"]
)
def test_one_tap_whose_weights_are_inputs(attributes, image, batch):
    w = noise(40, 12 if attributes == "group=2" else 24, 1, 1)
    feed = {"x": noise(batch, 24, *image), "w": w, "b": noise(40)}
    inputs = ", ".join(declared(*item) for item in feed.items())
    assert_agrees(parse(f"({inputs}) => (y) {{ y = Conv<{attributes}>(x, w, b) }}"), feed)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("channels", [2, 20])
@pytest.mark.parametrize(
    ("node", "width"),
    [
        ("Conv<pads=[1, 1, 1, 1]>(x, w)", 3),
        ("Conv<pads=[0, 4, 2, 0], dilations=[3, 2], strides=[2, 3]>(x, w)", 3),
        ("Conv<pads=[1, 1, 1, 1], dilations=[1, 2]>(x, w)", 2),  # no tap meets it
        ("Conv<pads=[1, 2, 1, 1]>(x, w)", 3),  # it gives two columns
        ('Conv<auto_pad="SAME_LOWER">(x, w)', 2),
        ('Conv<auto_pad="SAME_UPPER">(x, w)', 2),
        ("ConvTranspose<strides=[2, 1], pads=[1, 0, 0, 0]>(x, w)", 1),
        ("MaxPool<kernel_shape=[3, 1], strides=[2, 1], ceil_mode=1>(x)", 1),
        ("GlobalAveragePool(x)", 1),
    ],
)
def test_an_image_of_one_column(node, width, channels, dtype):
    x, w = noise(2, channels, 40, 1, dtype=dtype), noise(channels, channels, 3, width, dtype=dtype)
    assert_agrees(*single(node, x, w=w), 1e-5 if dtype is F else 2e-3)


def test_elementwise_work_after_a_column_of_any_height():
    text = """(float[N,3,H,1] x) => (y) {
        c = Conv<pads=[1, 1, 1, 1]>(x, w) s = Mul(c, scale) y = Add(s, x) }"""
    model = parse(text, w=noise(3, 3, 3, 3), scale=noise(3, 1, 1))
    for height in 1, 50:
        assert_agrees(model, {"x": noise(2, 3, height, 1)})


@pytest.mark.parametrize("image", [(1, 5000), (3, 16), (70, 90), (4, 15)])
@pytest.mark.parametrize(
    ("attributes", "filters"),
    [
        ("strides=[1, 2], pads=[0, 1, 0, 1]", (1, 1, 5)),
        ("strides=[2, 3], output_padding=[1, 2]", (1, 3, 2)),
        ("strides=[2, 2], dilations=[2, 3], group=2", (2, 2, 2)),
        ("pads=[0, 6, 0, 7]", (1, 2, 3)),
        ("strides=[1, 4], pads=[0, 20, 0, 3]", (1, 1, 7)),
    ],
)
def test_a_transposed_convolution_from_many_channels_to_few(attributes, filters, image):
    x = noise(2, 64, *image)
    x[0, 1, 0, 7] = np.inf
    b = noise(filters[0] * (2 if "group" in attributes else 1))
    assert_agrees(*single(f"ConvTranspose<{attributes}>(x, w, b)", x, w=noise(64, *filters), b=b))


@pytest.mark.parametrize("image", [(1, 3), (4, 4), (7, 300)])
@pytest.mark.parametrize(
    "attributes",
    [
        "strides=[2, 2], pads=[1, 1, 1, 1]",
        "strides=[3, 2], pads=[2, 0, 1, 0], group=2",
        "strides=[5, 1], pads=[1, 0, 0, 0], output_padding=[2, 0]",
        "strides=[2, 3], pads=[3, 0, 1, 0], dilations=[2, 1]",
    ],
)
def test_a_transposed_convolution_that_crops_a_low_image(attributes, image):
    b = noise(192 * (2 if "group" in attributes else 1))
    node = f"ConvTranspose<{attributes}>(x, w, b)"
    assert_agrees(*single(node, noise(2, 6, *image), w=noise(6, 192, 4, 4), b=b))


@pytest.mark.parametrize("steps", [1, 4, 9])
@pytest.mark.parametrize("start", ["LSTM<", "GRU<", "GRU<linear_before_reset=1,"])
def test_a_recurrent_layer_whose_weights_are_inputs(start, steps):
    rows = 70 * (4 if start == "LSTM<" else 3)
    feed = {"x": noise(steps, 2, 9), "w": noise(2, rows, 9) / 3, "r": noise(2, rows, 70) / 8}
    feed["b"] = noise(2, 2 * rows)
    text = f"""({", ".join(declared(*item) for item in feed.items())}) => (y) {{
        y = {start} hidden_size=70, direction="bidirectional">(x, w, r, b) }}"""
    assert_agrees(parse(text), feed)


def recurrent(operator, feed):
    """A bidirectional layer with initial states, and dynamic steps and batch."""
    gates, states = (4, "hc") if operator == "LSTM" else (3, "h")
    inputs = ["float[S,B,3] x", *(f"float[2,B,5] {name}" for name in states)]
    inputs += ["int32[B] n"] * ("n" in feed)
    outputs = ", ".join(["y", *(f"last_{name}" for name in states)])
    lengths = "n" if "n" in feed else '""'
    text = f"""({", ".join(inputs)}) => ({outputs}) {{
        {outputs} = {operator}<hidden_size=5, direction="bidirectional">(
            x, w, r, "", {lengths}, {", ".join(states)}) }}"""
    model = parse(text, w=noise(2, 5 * gates, 3), r=noise(2, 5 * gates, 5))
    return model, feed | {name: noise(2, feed["x"].shape[1], 5) for name in states}


@pytest.mark.parametrize("operator", ["LSTM", "GRU"])
@pytest.mark.parametrize("lengths", [[0, 2, 3], [0, 0, 0]])
def test_a_sequence_of_length_zero_ends_with_states_of_zero(operator, lengths):
    model, feed = recurrent(operator, {"x": noise(3, 3, 3), "n": np.int32(lengths)})
    assert not plain(model).run(["last_h"], feed)[0][:, 0].any()
    assert_agrees(model, feed)


def test_no_steps_end_with_states_of_zero():
    model, feed = recurrent("LSTM", {"x": noise(0, 2, 3)})
    for runner in plain(model), session(model):
        assert not runner.run(["last_h"], feed)[0].any()
    assert_agrees(*recurrent("LSTM", {"x": noise(1, 2, 3)}))


def test_a_program_requires_that_a_pools_window_fits():
    text = "y = max_pool(x, kernel_shape=2, strides=2)"
    pool = jk.compile(text, inputs={"x": (1, 3, None, None)}, outputs=["y"])
    assert pool(noise(1, 3, 2, 5)).shape == (1, 3, 1, 2)
    with pytest.raises(ValueError, match="window must fit"):
        pool(noise(1, 3, 1, 5))
