"""Convolutions, pools, batch norms and recurrent layers, each with NCHW at both ends."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .case import Case, noise

Sizes = Sequence[int]


def spelled(sizes: Sizes) -> str:
    return "x".join(map(str, sizes))


def single(
    name: str, operator: str, arrays: dict[str, Any], fed: int = 1, **attributes: object
) -> Case:
    """The first `fed` arrays are inputs, and the rest initializers."""
    inputs = ", ".join(f"float{list(a.shape)} {key}" for key, a in list(arrays.items())[:fed])
    settings = ", ".join(f"{key}={value}" for key, value in attributes.items())
    node = f"{operator}<{settings}>" if settings else operator
    text = f"({inputs}) => (y) {{ y = {node}({', '.join(arrays)}) }}"
    return Case(f"{operator} {name}{', weights fed' if fed > 1 else ''}", text, arrays, 19)


def conv(
    x: Sizes,
    outputs: int,
    size: int | Sizes,
    stride: int = 1,
    dilation: int = 1,
    group: int = 1,
    fed: int = 1,
    transposed: bool = False,
) -> Case:
    axes = len(x) - 2
    kernel = [size] * axes if isinstance(size, int) else list(size)
    filters = (x[1], outputs // group) if transposed else (outputs, x[1] // group)
    pads = [max((k - 1) * dilation + 1 - (stride if transposed else 1), 0) // 2 for k in kernel]
    options = {"stride": stride, "dilation": dilation, "groups": group}
    notes = "".join(f", {key} {value}" for key, value in options.items() if value > 1)
    return single(
        f"{spelled(x)} to {outputs} by {spelled(kernel)}{notes}",
        "ConvTranspose" if transposed else "Conv",
        {"x": noise(*x), "w": noise(*filters, *kernel), "b": noise(outputs)},
        fed,
        strides=[stride] * axes,
        dilations=[dilation] * axes,
        pads=pads * 2,
        group=group,
    )


def conv_transpose(x: Sizes, outputs: int, size: int, stride: int, group: int = 1) -> Case:
    return conv(x, outputs, size, stride, group=group, transposed=True)


def pool(operator: str, x: Sizes, size: int, stride: int, pad: int) -> Case:
    axes = len(x) - 2
    return single(
        f"{spelled(x)} by {size}, stride {stride}",
        operator,
        {"x": noise(*x)},
        kernel_shape=[size] * axes,
        strides=[stride] * axes,
        pads=[pad] * 2 * axes,
    )


def resize(x: Sizes, scales: Sequence[float], mode: str) -> Case:
    """With the attributes that PyTorch exports."""
    arrays = {"x": noise(*x), "roi": np.zeros(0, np.float32), "s": np.array(scales, np.float32)}
    coordinates = "asymmetric" if mode == "nearest" else "half_pixel"
    words = {"mode": mode, "coordinate_transformation_mode": coordinates, "nearest_mode": "floor"}
    quoted: dict[str, Any] = {key: f'"{word}"' for key, word in words.items()}
    return single(f"{mode} {spelled(x)} by {max(set(scales) - {1})}", "Resize", arrays, **quoted)


def batch_norm(x: Sizes) -> Case:
    statistics = {name: np.abs(noise(x[1])) for name in ("scale", "bias", "mean", "variance")}
    return single(spelled(x), "BatchNormalization", {"x": noise(*x), **statistics})


def recurrent(operator: str, x: Sizes, hidden: int, directions: int = 1, fed: int = 1) -> Case:
    gates = (4 if operator == "LSTM" else 3) * hidden
    arrays = {
        "x": noise(*x),
        "w": noise(directions, gates, x[2]) / x[2],
        "r": noise(directions, gates, hidden) / hidden,
        "b": noise(directions, 2 * gates),
    }
    direction = "bidirectional" if directions == 2 else "forward"
    name = f"{spelled(x)} to {hidden}, {direction}"
    return single(name, operator, arrays, fed, hidden_size=hidden, direction=f'"{direction}"')


FEW = (1, 2, 3, 4, 8)

CONVOLUTIONS = [
    # Few channels in all, in, out, or in a group.
    *(conv((1, n, 128, 128), n, 3) for n in FEW),
    *(conv((1, n, 112, 112), 32, 3) for n in FEW),
    *(conv((1, 32, 112, 112), n, size) for n in FEW for size in (1, 3)),
    *(conv((1, 64, 56, 56), 64, 3, group=64 // n) for n in (*FEW[:2], 4, 8, 16)),
    conv((1, 96, 28, 28), 96, 3, group=32),
    conv((1, 240, 28, 28), 240, 1, group=3),
    conv((1, 3, 224, 224), 64, 7, 2),
    conv((1, 3, 224, 224), 32, 3, 2),
    conv((1, 3, 224, 224), 768, 16, 16),
    conv((1, 3, 224, 224), 96, 4, 4),
    conv((1, 3, 256, 256), 3, 1),
    conv((1, 1, 256, 256), 1, 15),
    conv((1, 1, 200, 80), 256, 3, 2),
    # Depthwise.
    conv((1, 3, 256, 256), 3, 11, group=3),
    conv((1, 32, 112, 112), 32, 3, group=32),
    conv((1, 96, 112, 112), 96, 3, 2, group=96),
    conv((1, 384, 14, 14), 384, 7, group=384),
    conv((1, 960, 7, 7), 960, 3, group=960),
    conv((1, 64, 32, 32), 64, 31, group=64),
    *(conv((1, 32, 56, 56), 32 * n, 3, group=32) for n in (2, 8)),
    conv((1, 256, 7, 7), 512, 3, group=256),
    # Many channels.
    conv((1, 64, 56, 56), 64, 3),
    conv((1, 64, 56, 56), 128, 3, 2),
    conv((1, 512, 7, 7), 512, 3),
    conv((1, 64, 33, 33), 64, 3, dilation=12),
    conv((1, 2048, 16, 16), 256, 3, dilation=6),
    conv((1, 128, 17, 17), 128, (1, 7)),
    conv((1, 16, 112, 112), 16, 3),
    conv((1, 16, 112, 112), 96, 1),
    conv((1, 96, 56, 56), 24, 1),
    conv((1, 64, 56, 56), 256, 1),
    conv((1, 256, 56, 56), 64, 1),
    conv((1, 256, 28, 28), 512, 1, 2),
    conv((1, 1024, 7, 7), 256, 1),
    # Small images, and batches.
    conv((1, 512, 1, 1), 128, 1),
    conv((32, 512, 1, 1), 128, 1),
    conv((1, 256, 1, 1), 256, 3),
    conv((1, 256, 2, 2), 256, 3),
    conv((1, 1, 28, 28), 8, 5),
    conv((64, 1, 28, 28), 32, 3),
    conv((16, 64, 8, 8), 64, 3),
    conv((64, 4, 4, 4), 4, 3),
    conv((1, 256, 7, 7), 2, 3),
    conv((1, 128, 80, 1), 100, 3),
    conv((1, 1, 4000, 1), 1, (9, 1)),
    conv((1, 128, 500, 1), 128, (5, 1)),
    # Signals.
    conv((1, 1, 16000), 512, 10, 5),
    conv((1, 1, 4000), 512, 3),
    conv((1, 1, 16000), 258, 256, 128),
    conv((1, 1, 100000), 1, 63),
    conv((1, 2, 50000), 4, 8, 4),
    conv((1, 32, 20000), 1, 7),
    conv((1, 32, 8000), 32, 7, dilation=3),
    conv((1, 80, 1000), 384, 3),
    conv((1, 256, 500), 256, 31, group=256),
    conv((1, 1536, 64), 1536, 4, group=1536),
    conv((1, 192, 100), 384, 1),
    conv((8, 128, 4), 128, 3),
    # Weights that are inputs.
    conv((1, 64, 28, 28), 64, 3, fed=3),
    conv((1, 256, 7, 7), 256, 3, fed=3),
    conv((1, 512, 4, 4), 512, 3, fed=3),
    conv((1, 512, 4, 4), 512, 1, fed=3),
    conv((1, 256, 16, 16), 256, 5, group=256, fed=3),
    conv((1, 256, 20, 20), 1, 5, fed=3),
    conv((1, 128, 8, 8), 128, 4, 2, fed=3, transposed=True),
    # Transposed.
    conv_transpose((1, 128, 28, 28), 64, 2, 2),
    conv_transpose((1, 64, 32, 32), 32, 4, 2),
    conv_transpose((1, 64, 32, 32), 64, 3, 2),
    conv_transpose((1, 64, 32, 32), 64, 3, 1),
    conv_transpose((1, 32, 64, 64), 3, 4, 2),
    conv_transpose((1, 64, 64, 64), 3, 5, 2),
    conv_transpose((1, 256, 2000), 1, 5, 2),
    conv_transpose((1, 16, 128, 128), 1, 2, 2),
    conv_transpose((1, 1, 128, 128), 1, 4, 2),
    conv_transpose((1, 64, 32, 32), 64, 4, 2, group=64),
    conv_transpose((1, 21, 32, 32), 21, 16, 8),
    conv_transpose((16, 100, 1, 1), 256, 4, 1),
    conv_transpose((1, 512, 4, 4), 256, 4, 2),
    conv_transpose((1, 256, 200), 128, 16, 8),
    conv_transpose((1, 512, 1000), 1, 16, 8),
    conv_transpose((1, 514, 100), 1, 512, 128),
    conv_transpose((1, 64, 2000), 64, 12, 2, group=64),
]

POOLED = [
    ((1, 64, 112, 112), 3, 2, 1),
    ((1, 64, 112, 112), 2, 2, 0),
    ((1, 192, 28, 28), 3, 1, 1),
    ((1, 768, 17, 17), 3, 1, 1),
    ((1, 256, 20, 20), 5, 1, 2),
    ((1, 256, 20, 20), 13, 1, 6),
    ((1, 512, 14, 14), 2, 2, 0),
    ((1, 512, 7, 7), 7, 1, 0),
    ((32, 64, 4, 4), 2, 2, 0),
    ((1, 1, 512, 512), 3, 1, 1),
    ((1, 3, 224, 224), 2, 2, 0),
    ((1, 8, 64, 64), 3, 3, 0),
    ((1, 24, 64, 64), 8, 8, 0),
    ((1, 1, 100000), 4, 4, 0),
    ((1, 2, 48000), 400, 160, 0),
    ((1, 128, 2000), 3, 2, 1),
    ((8, 100, 60), 60, 1, 0),
]

WHOLE_IMAGES = [
    (1, 2048, 7, 7),
    (1, 64, 112, 112),
    (1, 3, 224, 224),
    (32, 256, 2, 2),
    (4, 100, 14, 14),
    (1, 512, 300),
]

SEQUENCES = [
    ((100, 1, 1), 4),
    ((100, 1, 8), 16),
    ((50, 64, 4), 8),
    ((1, 1, 128), 128),
    ((100, 1, 64), 100),
    ((20, 32, 64), 64),
    ((20, 4, 256), 512),
]

RESIZED = [
    ((1, 64, 64, 64), (1, 1, 2, 2)),
    ((1, 256, 8, 8), (1, 1, 2, 2)),
    ((1, 21, 32, 32), (1, 1, 8, 8)),
    ((1, 3, 200, 300), (1, 1, 1.5, 1.5)),
    ((1, 3, 1024, 1024), (1, 1, 0.125, 0.125)),
    ((1, 128, 128, 3), (1, 2, 2, 1)),
    ((1, 32, 32, 64), (1, 2, 2, 1)),
    ((1, 256, 500), (1, 1, 2)),
    ((1, 1, 200), (1, 1, 300)),
]

CASES = [
    *CONVOLUTIONS,
    *(pool(name, *sizes) for name in ("MaxPool", "AveragePool") for sizes in POOLED),
    *(single(spelled(x), "GlobalAveragePool", {"x": noise(*x)}) for x in WHOLE_IMAGES),
    *(
        resize(x, scales, mode)
        for x, scales in RESIZED
        for mode in ("nearest", "linear", "cubic")
        if mode != "cubic" or len(x) == 4
    ),
    *(batch_norm(x) for x in (*WHOLE_IMAGES, (256, 512), (4096, 3), (64, 512, 1, 1))),
    *(recurrent(name, *sizes) for name in ("LSTM", "GRU") for sizes in SEQUENCES),
    *(recurrent(name, (40, 2, 48), 48, directions=2) for name in ("LSTM", "GRU")),
    *(
        recurrent(name, (steps, 1, 128), 128, fed=4)
        for name in ("LSTM", "GRU")
        for steps in (1, 30)
    ),
]
