"""Integer quotients that do not exist are errors, as they are without the provider."""

import numpy as np
import pytest
from onnx_support import assert_agrees, parse, plain, session


def division(dtype):
    name = np.dtype(dtype).name
    return parse(f"({name}[N] a, {name}[N] b) => (y) {{ y = Div(a, b) }}")


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64])
def test_a_divisor_of_zero_is_an_error(dtype):
    model, a = division(dtype), dtype([7, 9])
    own = assert_agrees(model, {"a": a, "b": dtype([2, 3])})
    for each in own, plain(model):
        with pytest.raises(Exception, match="division by zero"):
            each.run(None, {"a": a, "b": dtype([2, 0])})


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_an_overflow_is_an_error_where_the_host_would_die(dtype):
    feed = {"a": dtype([np.iinfo(dtype).min]), "b": dtype([-1])}
    with pytest.raises(Exception, match="overflows"):
        session(division(dtype)).run(None, feed)


def test_a_size_of_zero_is_no_divisor():
    model = parse("(float[N] x) => (y) { n = Shape(x) y = Div(a, n) }", a=np.int64([12]))
    own = assert_agrees(model, {"x": np.zeros(5, np.float32)})
    with pytest.raises(Exception, match="division by zero"):
        own.run(None, {"x": np.zeros(0, np.float32)})
