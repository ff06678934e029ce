"""Convolutions and pools."""

from .case import Case, noise

CASES = [
    Case(
        "Conv 3x3, 64 channels of 56x56",
        "(float[N,64,H,W] x) => (y) { y = Conv<pads=[1,1,1,1]>(x, w) }",
        {"x": noise(1, 64, 56, 56), "w": noise(64, 64, 3, 3) / 24},
    ),
]
