"""Operators on images, which are often the results of convolutions."""

import numpy as np

from random_onnx.layers import SINGLE, of_norm
from random_onnx.model import ROUNDING, each, fixed, is_fixed, product, require

COORDINATES = [None, "asymmetric", "pytorch_half_pixel", "align_corners"]
ROUNDINGS = [None, "round_prefer_ceil", "floor", "ceil"]


def image(m, ranks, tame=True):
    """Half of them have their channels last in memory."""
    x = m.pick(SINGLE, ranks, tame=tame)
    if x.rank < 3 or m.chance(0.5):
        return x
    order = [0, x.rank - 1, *range(1, x.rank - 1)]
    return m.add("Transpose", [x], {"perm": order}, shape=[x.shape[axis] for axis in order])


def resize(m):
    mode = m.one_of("nearest", "linear", "cubic")
    ranks = {"nearest": range(1, 6), "linear": range(2, 6), "cubic": [2, 4]}[mode]
    x = image(m, ranks, tame=mode != "nearest")
    first = 2 * (x.rank > 3) if mode != "nearest" or m.chance(0.7) else 0
    axes = [axis for axis in range(first, x.rank) if m.chance(0.7)]
    require(axes)
    attributes = {
        "mode": mode,
        "coordinate_transformation_mode": m.one_of(
            *COORDINATES,
            *["half_pixel_symmetric"] * (m.opset >= 19),
            *["tf_half_pixel_for_nn"] * (m.opset < 13),
        ),
        "nearest_mode": m.one_of(*ROUNDINGS),
    }
    if mode == "cubic":
        attributes |= {"cubic_coeff_a": m.one_of(None, -0.5), "exclude_outside": m.one_of(0, 1)}
    if m.opset >= 18 and m.chance(0.3):
        attributes["axes"] = m.rng.sample(axes, len(axes))
    given, shape = attributes.get("axes", range(x.rank)), list(x.shape)
    nothing = m.constant([], "float32") if m.opset < 13 else None
    if m.chance(0.6):
        scales = np.ones(x.rank, "float32")
        for axis in axes:
            scale = scales[axis] = np.float32(m.one_of(2, 2, 3, 0.5, 1.5, 0.6, 1.1, 0.7, 1 / 3))
            shape[axis] = each(lambda n, scale=scale: int(np.float32(n) * scale), shape[axis])
        operands = [m.constant(scales[list(given)], "float32")]
    else:
        for axis in axes:
            shape[axis] = m.one_of(m.size(), fixed(m.rng.randint(1, 20)))
        operands = [nothing, m.sizes([shape[axis] for axis in given])]
    blends = {"peak": 2 * x.peak, "gain": 2, "error": 8 * x.peak * ROUNDING["float32"]}
    traits = {} if mode == "nearest" else blends
    value = m.result([x], shape, **traits)
    m.node("Resize", [x, nothing, *operands], [value], **attributes)
    m.results.append(m.offer(value))


def instance_norm(m):
    x = image(m, range(3, 6))
    require(0 not in product(x.shape[2:]))  # the host crashes
    operands = [x, *(m.fresh(x.dtype, x.shape[1:2]) for _ in range(2))]
    m.add("InstanceNormalization", operands, {"epsilon": 0.5}, **of_norm(x, product(x.shape[2:])))


def group_norm(m):
    """As the operator, or as PyTorch exports it."""
    x = image(m, range(3, 5))
    channels = x.shape[1][0]
    require(is_fixed(x.shape[1]) and 0 not in product(x.shape[1:]))
    groups = m.rng.choice([n for n in range(1, channels + 1) if channels % n == 0])
    traits = of_norm(x, product(x.shape[1:]))
    if m.opset >= 21 and m.chance(0.5):
        operands = [x, *(m.fresh(x.dtype, x.shape[1:2]) for _ in range(2))]
        return m.add(
            "GroupNormalization", operands, {"num_groups": groups, "epsilon": 0.5}, **traits
        )
    rows = m.inner("Reshape", x, m.constant([0, groups, -1]))
    vectors = (m.fresh(x.dtype, [fixed(groups)]) for _ in range(2))
    rows = m.inner("InstanceNormalization", rows, *vectors, epsilon=0.5)
    y = m.result([x], **traits)
    m.node("Reshape", [rows, m.inner("Shape", x)], [y])
    return m.results.append(m.offer(y))


STEPS = [resize, resize, instance_norm, group_norm]
