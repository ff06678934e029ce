"""Convolutions, pools and recurrent layers in graphs, against ONNX Runtime's own kernels."""

import importlib.util
from pathlib import Path

import jitkern as jk
import numpy as np
import pytest
from onnx_support import assert_agrees, parse, plain, session
from PIL import Image

ROOT = Path(__file__).parents[3]
RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.standard_normal(shape, np.float32)


def test_a_network_takes_any_batch_and_image():
    model = parse(
        """(float[n, 3, h, w] x) => (float[n, 5, ?, ?] y, float[n, 24, 1, 1] mean) {
          padded = Pad<mode = "reflect">(x, pads)
          a = Conv<strides = [2, 1], pads = [0, 1, 2, 0]>(padded, first, bias)
          b = BatchNormalization(a, bias, bias, bias, variance)
          c = HardSwish(b)
          d = Conv<group = 24, auto_pad = "SAME_LOWER">(c, depthwise)
          e = Add(d, c)
          f = MaxPool<kernel_shape = [3, 2], strides = [2, 2], ceil_mode = 1>(e)
          g = AveragePool<kernel_shape = [2, 3], pads = [1, 1, 0, 1]>(f)
          mean = GlobalAveragePool(g)
          gated = Mul(g, mean)
          y = ConvTranspose<strides = [2, 3], output_padding = [1, 0]>(gated, last)
        }""",
        pads=[0, 0, 1, 2, 0, 0, 2, 1],
        first=normal(24, 3, 3, 3) / 5,
        bias=normal(24),
        variance=normal(24) ** 2 + 1,
        depthwise=normal(24, 1, 4, 3) / 3,
        last=normal(24, 5, 3, 4) / 10,
    )
    for batch, height, width in (1, 7, 5), (3, 20, 33), (1, 130, 97):
        assert_agrees(model, {"x": normal(batch, 3, height, width)}, 2e-4)


@pytest.mark.parametrize(("kind", "gates"), [("LSTM", 4), ("GRU", 3)])
def test_recurrent_layers(kind, gates):
    weights = {
        "w": normal(2, gates * 20, 7) / 3,
        "r": normal(2, gates * 20, 20) / 4,
        "bias": normal(2, 2 * gates * 20),
    }
    model = parse(
        f"""(float[t, n, 7] x, int32[n] lengths) => (float[t, 2, n, 20] y, float[2, n, 20] h) {{
          y, h = {kind}<hidden_size = 20, direction = "bidirectional">(x, w, r, bias, lengths)
        }}""",
        **weights,
    )
    feed = {"x": normal(9, 3, 7), "lengths": np.int32([9, 1, 4])}
    assert_agrees(model, feed)
    layer = getattr(jk, kind.lower())
    ours = layer(feed["x"], *weights.values(), feed["lengths"], direction="bidirectional")
    np.testing.assert_allclose(ours[0], plain(model).run(None, feed)[0], atol=1e-5)


def test_an_optional_input_may_be_left_out_before_another():
    x, w, r, h = normal(3, 2, 4), normal(1, 15, 4), normal(1, 15, 5), normal(1, 2, 5)
    given = jk.gru(x, w, r, np.zeros((1, 30), np.float32), np.int32([3, 3]), h)
    np.testing.assert_array_equal(jk.gru(x, w, r, h=h)[0], given[0])


@pytest.mark.parametrize("groups", [1, 24])
@pytest.mark.parametrize(
    "tail",
    [
        "y = Relu(a)",
        "y = Clip(a, low, high)",
        "y = Clip(a, high, low)",
        "y = Min(a, high)",
        "b = Min(a, low) y = Max(b, high)",
        "b = Relu(a) y = Add(a, b)",
        "b = Relu(a) y = Tanh(b)",
    ],
)
def test_bounds_after_a_convolution(groups, tail):
    model = parse(
        f"""(float[n, 24, h, w] x) => (float[n, 24, h, w] y) {{
          a = Conv<group = {groups}, pads = [1, 1, 1, 1]>(x, weights, bias) {tail}
        }}""",
        weights=normal(24, 24 // groups, 3, 3) / 5,
        bias=normal(24),
        low=np.float32(-0.5),
        high=np.float32(1),
    )
    assert_agrees(model, {"x": normal(2, 24, 9, 11)})


def test_impossible_geometries_are_named():
    with pytest.raises(ValueError, match="weights are for 4 channels"):
        jk.fuse(lambda x: jk.conv(x, normal(2, 4, 3, 3)))(normal(1, 1, 8, 8))
    with pytest.raises(ValueError, match="height"):
        jk.conv(normal(1, 4, 2, 8), normal(2, 4, 5, 3))


def resnet18_in_onnx(weights):
    lines = []

    def node(call):
        lines.append(f"v{len(lines)} = {call}")
        return f"v{len(lines) - 1}"

    def layer(x, conv, norm, size, stride):
        window = f"strides = {[stride] * 2}, pads = {[size // 2] * 4}"
        x = node(f"Conv<{window}>({x}, {conv}_weight)")
        parts = [f"{norm}_{part}" for part in ("weight", "bias", "running_mean", "running_var")]
        return node(f"BatchNormalization({x}, {', '.join(parts)})")

    x = node(f"Relu({layer('x', 'conv1', 'bn1', 7, 2)})")
    x = node(f"MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>({x})")
    for index in range(8):
        name, stride = f"layer{index // 2 + 1}_{index % 2}", 2 if index in (2, 4, 6) else 1
        y = node(f"Relu({layer(x, f'{name}_conv1', f'{name}_bn1', 3, stride)})")
        y = layer(y, f"{name}_conv2", f"{name}_bn2", 3, 1)
        if stride == 2:
            x = layer(x, f"{name}_downsample_0", f"{name}_downsample_1", 1, 2)
        x = node(f"Relu({node(f'Add({x}, {y})')})")
    x = node(f"Flatten({node(f'GlobalAveragePool({x})')})")
    x = node(f"Gemm<transB = 1>({x}, fc_weight, fc_bias)")
    text = (
        f"(float[1, 3, 224, 224] x) => (float[1, 1000] y) {{ {' '.join(lines)} y = Softmax({x}) }}"
    )
    return parse(text, **{name.replace(".", "_"): array for name, array in weights.items()})


def test_the_resnet_example_has_onnx_runtimes_top_five(tmp_path):
    spec = importlib.util.spec_from_file_location("classify", ROOT / "examples/resnet/classify.py")
    example = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(example)
    Image.effect_mandelbrot((400, 300), (-2, -1, 1, 1), 50).save(tmp_path / "grey.png")
    picture, weights = example.read_picture(tmp_path / "grey.png"), example.read_weights()
    ours = example.resnet18(weights)(picture)[0]
    theirs = plain(resnet18_in_onnx(weights)).run(None, {"x": picture})[0][0]
    np.testing.assert_array_equal(np.argsort(-ours)[:5], np.argsort(-theirs)[:5])
    np.testing.assert_allclose(ours, theirs, rtol=1e-4)


def test_a_convolution_is_exact_if_asked() -> None:
    x, weights = np.round(9 * normal(1, 32, 40, 40)), np.round(9 * normal(32, 32, 3, 3))
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))
    sums = np.einsum("ncyxij,kcij->nkyx", windows, weights)
    np.testing.assert_array_equal(jk.conv(x, weights, exact=True), sums)
    np.testing.assert_allclose(jk.conv(x, weights), sums, atol=1e-5 * np.abs(sums).max())


@pytest.mark.parametrize("outlier", [1e6, np.inf, np.nan])
def test_an_outlier_spoils_no_output_of_a_residual_block_that_misses_it(outlier: float) -> None:
    model = parse(
        """(float[n, 32, h, w] x) => (float[n, 32, ?, ?] y) {
          a = Conv<pads = [1, 1, 1, 1]>(x, weights)
          b = Add(a, x)
          y = Relu(b)
        }""",
        weights=np.abs(normal(32, 32, 3, 3)),
    )
    x = np.full((2, 32, 27, 30), 0.001, np.float32)
    (expected,) = plain(model).run(None, {"x": x})
    x[1, 5, 13, 9] = outlier
    (y,) = session(model).run(None, {"x": x})
    assert not (y[1, :, 12:15, 8:11] < 2 * expected[1, :, 12:15, 8:11]).any()
    y[1, :, 12:15, 8:11] = expected[1, :, 12:15, 8:11]
    np.testing.assert_allclose(y, expected, rtol=1e-5)


@pytest.mark.parametrize("results", ["y", "y, float[n, 48, h, w] wide"])
def test_an_inverted_residual_block_takes_any_image(results: str) -> None:
    model = parse(
        f"""(float[n, 3, h, w] image) => (float[n, 16, h, w] {results}) {{
          x = Conv<pads = [2, 2, 2, 2]>(image, first)
          a = Conv(x, expand)
          wide = Relu(a)
          b = Conv<group = 48, pads = [1, 1, 1, 1]>(wide, depthwise)
          c = Relu(b)
          d = Conv(c, project)
          y = Add(d, x)
        }}""",
        first=normal(16, 3, 5, 5) / 9,
        expand=normal(48, 16, 1, 1) / 4,
        depthwise=normal(48, 1, 3, 3) / 3,
        project=normal(16, 48, 1, 1) / 7,
    )
    assert_agrees(model, [{"image": normal(2, 3, *size)} for size in [(5, 6), (101, 90)]])
