"""GGUF's formats, against the decoders of the gguf package."""

import os
import subprocess
import sys

import gguf
import jitkern as jk
import numpy as np
import pytest
from support import integers, normal

FORMATS = "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS MXFP4".split()
EPSILON = 2.0**-23


@pytest.fixture(params=FORMATS)
def format(request):
    return gguf.GGMLQuantizationType[request.param]


def draw_matrix(format, n, k, least, most):
    """Random bytes and their values. Only blocks whose largest weight is in range are kept, so
    this knows nothing of any layout."""
    weights, size = gguf.GGML_QUANT_SIZES[format]
    count = n * k // weights
    blocks = integers(0, 256, 40 * count, size, dtype=np.uint8)
    with np.errstate(all="ignore"):
        largest = abs(gguf.dequantize(blocks, format)).max(-1)
    data = blocks[(least <= largest) & (largest <= most)][:count].reshape(n, k // weights * size)
    return data, gguf.dequantize(data, format).astype(np.float64)


def test_rows_read_back(format):
    data, weights = draw_matrix(format, 67, 768, 0, np.finfo(np.float32).max)
    rows = jk.Linear(data, format=format).rows(range(67))
    np.testing.assert_allclose(rows, weights, rtol=EPSILON)


@pytest.mark.parametrize("compute", ["f32", "i8"])
@pytest.mark.parametrize(("n", "k"), [(1, 256), (83, 768)])
def test_products(format, compute, n, k):
    data, weights = draw_matrix(format, n, k, 0.1, 1000)
    layer = jk.Linear(data, format=format, compute=compute)
    for m in 1, 4, 29:
        x = normal(m, k)
        # Quantizing loses nothing of these, so that one wrong weight shows in either mode.
        whole = integers(-127, 128, m, k, dtype=np.float32)
        whole[:, ::16] = 127
        half_step = abs(x).max(-1, keepdims=True) / 254 if compute == "i8" else 0
        for a, error_of_a in (x, half_step), (whole, 0):
            bound = (16 * EPSILON * abs(a) + error_of_a) @ abs(weights).T
            np.testing.assert_array_less(abs(layer(a) - a @ weights.T), bound)


@pytest.mark.parametrize("name", ["Q4_0", "Q8_0"])
def test_rounding_is_as_close_as_ggufs(name):
    w, format = normal(32, 256), gguf.GGMLQuantizationType[name]
    theirs = gguf.dequantize(gguf.quantize(w, format), format)
    ours = jk.Linear(w, format=name).rows(range(32))
    assert np.linalg.norm(ours - w) <= 1.01 * np.linalg.norm(theirs - w)


@pytest.mark.parametrize("isa", ["scalar", "avx2"])
def test_under_a_cap(isa):
    command = [sys.executable, "-m", "pytest", "--quiet", __file__, "-k", "not under_a_cap"]
    subprocess.run(command, env=os.environ | {"JITKERN_MAX_ISA": isa}, check=True)
