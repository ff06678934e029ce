"""Random fused functions against NumPy. For a long run: --cases=50000 [--seed=FIRST]."""

import re
import warnings

import jitkern as jk
import numpy as np
from random_functions import RandomFunction, is_float

QUICK_CASES = 2000
CALLS_IN_A_CASE = 3
MOST_REFUSED = 0.05
LEAST_DEFINED = 0.8
ADVICE = "with astype|compare first|compute one index"


def assert_within(got, dtype, low, high):
    assert (got.dtype, got.shape) == (dtype, low.shape)
    if is_float(dtype):
        got, low, high = (array.astype(np.float64) for array in (got, low, high))
    is_free = (low == -np.inf) & (high == np.inf)
    fits = ((low <= got) & (got <= high)) | (np.isnan(got) & (np.isnan(low) | is_free))
    assert fits.all(), f"got {got[~fits][:4]} for {low[~fits][:4]} to {high[~fits][:4]}"


def check_case(seed):
    """Calls one function with several shapes. Gives each call's outcome."""
    drawn = RandomFunction(seed)
    fused = jk.fuse(drawn.define())
    for _ in range(CALLS_IN_A_CASE):
        arguments = drawn.draw_arguments()
        try:
            bounds = drawn.bounds(arguments)
        except (ValueError, IndexError):
            yield "undefined"
            continue
        try:
            results = fused(*arguments.values())
        except (TypeError, ValueError) as refusal:
            if re.search(ADVICE, str(refusal)):
                yield "refused"
                continue
            raise AssertionError(
                f"refused without advice: {describe(drawn, arguments)}"
            ) from refusal
        for name, got, wanted in zip(drawn.results, results, bounds, strict=True):
            try:
                assert_within(got, *wanted)
            except AssertionError as error:
                raise AssertionError(f"{name}: {error}\n{describe(drawn, arguments)}") from None
        yield "agreed"


def describe(drawn, arguments):
    types = ", ".join(f"{array.dtype}{list(array.shape)}" for array in arguments.values())
    return f"--seed={drawn.seed} --cases=1, on {types}\n{drawn.source()}"


def test_agrees_with_numpy(pytestconfig):
    first = pytestconfig.getoption("seed")
    count = pytestconfig.getoption("cases") or QUICK_CASES
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # NumPy's, on a mean of nothing
        outcomes = [each for seed in range(first, first + count) for each in check_case(seed)]
    shares = {name: outcomes.count(name) / len(outcomes) for name in sorted(set(outcomes))}
    print(f"{len(outcomes)} calls:", shares)
    if count >= QUICK_CASES:
        assert shares.get("refused", 0) <= MOST_REFUSED
        assert shares["agreed"] >= LEAST_DEFINED
