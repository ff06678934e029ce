"""Random ONNX models, each with a few calls that differ in their sizes."""

import contextlib

from random_onnx import arithmetic, decoders, images, layers, movement, patterns, transformers
from random_onnx.model import Model, Unfit

STEPS = [
    *arithmetic.STEPS,
    *movement.STEPS,
    *layers.STEPS,
    *images.STEPS,
    *patterns.STEPS,
    *decoders.STEPS,
    *transformers.STEPS,
]


def draw(seed):
    model = Model(seed)
    wanted = model.rng.choice([1, 2, 4, 8, 16, 32])
    while wanted > 0:
        with contextlib.suppress(Unfit):
            model.rng.choice(STEPS)(model)
            wanted -= 1
    return model
