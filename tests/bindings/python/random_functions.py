"""Random functions of arrays, as source text, and the bounds that NumPy sets for their results."""

import itertools
import math
import operator
import re
from dataclasses import dataclass

import ml_dtypes
import numpy as np

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
HALVES = (np.dtype(np.float16), BFLOAT16)
DTYPES = [np.dtype(name) for name in "f4 f4 f4 f8 f2 i1 u1 i4 i8 i8 ?".split()] + [BFLOAT16]
SIZES = [0, 1, 1, 2, 2, 3, 3, 4, 5, 8, 17, 40]
MOST_ELEMENTS = 500_000  # no argument has more
NAMES = {"np": np, "operator": operator, "bfloat16": BFLOAT16}

# In a template, A and B are values, X is a value or a scalar, and the other capitals are drawn
# by the methods of those names. Adding 0 makes a divisor's -0 a 0: NumPy's own signs of zero vary.

# These round as NumPy does.
EXACT = """
    A + X; X + A; A - X; X - A; A / (X + 0); X / (A + 0); -A; +A; abs(A); A.copy()
    np.maximum(A, X); np.minimum(X, A); np.clip(A, X, X); A.clip(X); np.clip(A, None, X)
    A.max(AXES, keepdims=FLAG); np.min(A, AXES); np.where(MASK, A, X); np.where(MASK, X, X)
    A[INDEX]; A[INDEX]; A[INDEX]; A[INDEX]; A.T; A.transpose(ORDER); np.swapaxes(A, AXIS, AXIS)
    np.moveaxis(A, AXIS, AXIS); A.reshape(-1); A.reshape(-1, 2); A.reshape(A.shape[::-1])
    np.expand_dims(A, AXIS); A.squeeze(); np.flip(A, AXES); np.broadcast_to(A, (2, *A.shape))
    np.concatenate([A, B], AXIS); np.stack([A, B], AXIS); np.split(A, [1, 3], AXIS)[1]
    A + np.arange(A.shape[-1]).astype(DTYPE); np.ones_like(A); np.zeros_like(A, DTYPE)
"""
# These magnify a rounding error without bound, so their operands must have none.
JUMPING = """
    A < X; A <= X; X > A; A >= X; A == X; A != X; MASK & MASK; MASK | MASK; MASK ^ MASK; ~MASK
    ~A; A & B; np.logical_and(A, X); np.logical_or(X, A); np.logical_xor(A, B); np.logical_not(A)
    np.isnan(A); np.isinf(A); np.isfinite(A); np.floor(A); np.ceil(A); np.round(A); np.trunc(A)
    MASK.sum(AXES); np.count_nonzero(A, AXES); A.any(AXES); np.all(A, AXES, keepdims=FLAG)
    A.argmax(AXIS); np.argmin(A, AXIS, keepdims=FLAG); A.argmax(keepdims=FLAG); A.argmin()
    CAST; CAST; CAST; np.where(A, B, X); np.sign(A); WHOLE // DIVISOR; WHOLE % DIVISOR
    WHOLE.cumsum(); np.cumsum(MASK, AXIS)
"""
# Floats from these may differ from NumPy's in their last bits.
ROUNDING = """
    A * X; X * A; A * B; A * B; np.square(A); A ** 2; A ** 3; abs(A) ** 0.5; np.log10(A)
    2 ** abs(A); np.sqrt(A); np.exp(A); np.log(A); np.log2(A); np.tanh(A); np.sin(A); np.cos(A)
    operator.imul(A.copy(), 3); np.exp2(A); np.maximum(A, 0.5) ** -1.5
"""
# Here the error follows the terms, which may be far larger than the result.
SUMMING = """
    A.sum(AXES); np.sum(A, AXES, keepdims=FLAG); A.sum(AXES, np.float64); A.mean(AXES)
    np.mean(A, AXES, keepdims=FLAG); A.var(AXES); np.std(A, AXES, ddof=1); A @ B; A @ A.T
    (SMALL - SMALL.mean(-1, keepdims=True)) / np.sqrt(SMALL.var(-1, keepdims=True) + 0.25)
"""
TEMPLATES = [
    (template.strip(), kind)
    for kind in (EXACT, JUMPING, ROUNDING, SUMMING)
    for template in re.split("[;\n]", kind.strip())
]


def is_float(dtype):
    return dtype.kind == "f" or dtype == BFLOAT16


def widened(array):
    """16-bit floats are computed in float32."""
    return array.astype(np.float32) if array.dtype in HALVES else array


def evaluate(text, values):
    shapes = [array.shape[::-1] for array in values.values()]
    shapes += [array.shape for array in values.values() if "@" in text and ".T" in text]
    if math.prod(map(max, itertools.zip_longest(*shapes, fillvalue=1))) > MOST_ELEMENTS:
        raise ValueError("the result could be too large")
    with np.errstate(all="ignore"):
        return np.asarray(eval(text, NAMES | values))


@dataclass
class Step:
    name: str
    text: str
    kind: str

    def operands(self, values):
        return {name: values[name] for name in re.findall(r"\bv\d+", self.text)}


class RandomFunction:
    def __init__(self, seed):
        self.seed = seed
        self.random = np.random.default_rng(seed)
        rank = self.random.integers(1, 4)
        # Each axis of an argument is the size of that number, or else 1.
        self.arguments = {
            f"v{i}": (self.dtype_like_the_first(i), self.layout(rank, whole=i == 0))
            for i in range(self.random.integers(1, 4))
        }
        self.values = self.draw_arguments(SIZES[1:])
        self.inexact = set()
        self.steps = []
        for _ in range(self.random.integers(1, 8)):
            while not self.try_step():
                pass
        others = [step.name for step in self.steps[:-1] if self.random.random() < 0.4]
        self.results = [self.steps[-1].name, *others]

    def source(self):
        lines = [f"def function({', '.join(self.arguments)}):"]
        lines += [f"{step.name} = {step.text}" for step in self.steps]
        return "\n    ".join([*lines, f"return {', '.join(self.results)},"])

    def define(self):
        names = dict(NAMES)
        exec(self.source(), names)
        return names["function"]

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def dtype_like_the_first(self, place):
        if place == 0:
            self.first_dtype = self.pick(DTYPES)
        return self.pick([self.first_dtype, self.pick(DTYPES)]) if place else self.first_dtype

    def layout(self, rank, whole):
        axes = range(0 if whole else self.pick([0, 0, *range(rank + 1)]), rank)
        return [axis if whole or self.random.random() < 0.8 else None for axis in axes]

    def draw_arguments(self, choices=SIZES):
        sizes = [self.pick(choices) for _ in range(3)]
        sizes[self.pick([0, 1, 2])] = self.pick([300] + [self.pick(choices)] * 19)
        return {
            name: self.array(dtype, [1 if axis is None else sizes[axis] for axis in layout])
            for name, (dtype, layout) in self.arguments.items()
        }

    def array(self, dtype, shape):
        if is_float(dtype):
            usual = self.random.standard_normal(shape) * 3
            usual = self.pick([usual, np.round(usual * 2) / 2])
            rare = [0.0, -0.0, np.inf, -np.inf, np.nan, 300.0, -2049.0000001]
        elif dtype == np.bool_:
            return np.asarray(self.random.random(shape) < self.pick([0.1, 0.5, 0.9]))
        else:
            low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
            usual = self.random.integers(*self.pick([(max(low, -4), 5), (low, high)]), shape)
            rare = [low, high, high - 1, min(high, 2**24 + 1), min(high, 2**53 + 1)]
        is_rare = self.random.random(shape) < self.pick([0, 0, 0.1])
        return np.where(is_rare, self.random.choice(rare, shape), usual).astype(dtype)

    def try_step(self):
        template, kind = self.pick(TEMPLATES)
        names = list(self.values)
        self.exact_names = [name for name in names if name not in self.inexact]
        self.usable = self.exact_names if kind is JUMPING else names
        self.a = self.pick([self.usable[-1], self.pick(self.usable)])
        text = re.sub(r"(?<!\.)\b[A-Z]+\b", lambda word: getattr(self, word[0])(), template)
        step = Step(f"v{len(names)}", text, kind)
        operands = step.operands(self.values)
        try:
            result = evaluate(text, operands)
        except (TypeError, ValueError, IndexError, OverflowError):
            return False
        if not operands or result.ndim > 5 or result.dtype == object:
            return False
        if departs_from_numpy(step, operands, result):
            return False
        if is_float(result.dtype) and (kind in (ROUNDING, SUMMING) or self.inexact & set(operands)):
            self.inexact.add(step.name)
        self.values[step.name] = result
        self.steps.append(step)
        return True

    def A(self):
        return self.a

    def B(self):
        return self.pick(self.usable)

    def X(self):
        if self.random.random() < 0.5:
            return self.B()
        scalars = ["0", "1", "2", "(-3)", "255", "300", "0.5", "(-1.25)", "True", "np.inf"]
        scalars += ["np.float32(1.5)", "np.float64(2)", "np.int64(7)", "np.uint8(200)", "np.True_"]
        if not any(value.dtype in HALVES for value in self.values.values()):
            scalars += ["0.1", "(2**24 + 1)", "(2**53 + 1)", "(2**63 - 1)", "(-2**63)", "2**70"]
        return self.pick(scalars)

    def MASK(self):
        name = self.pick(self.exact_names)
        if self.values[name].dtype == np.bool_:
            return name
        return f"({name} {self.pick(['<', '>', '!=', '>='])} {self.pick([0, 1, 0.5])})"

    def SMALL(self):
        """For a written-out norm, which is right even where NumPy's squares overflow."""
        dtype = self.values[self.a].dtype
        return f"np.minimum(abs({self.a}), 512)" if is_float(dtype) else self.a

    def WHOLE(self):
        return f"{self.a}.argmax(0)" if is_float(self.values[self.a].dtype) else self.a

    def DIVISOR(self):
        whole = [name for name in self.usable if not is_float(self.values[name].dtype)]
        return self.pick([*whole, "3", "-7", "-1", "0"])

    def DTYPE(self):
        dtype = self.pick(DTYPES)
        return "bfloat16" if dtype == BFLOAT16 else repr(dtype.name)

    def CAST(self):
        source, target = self.values[self.a].dtype, self.DTYPE()
        if is_float(source) and "int" in target:  # what does not fit has no defined result
            low = 0 if "uint" in target else -100
            return f"np.where(({self.a} > {low}) & ({self.a} < 100), {self.a}, 0).astype({target})"
        if target == "bfloat16":  # ml_dtypes may round twice
            return f"{self.a}.astype('float32').astype(bfloat16)"
        return f"{self.a}.astype({target})"

    def FLAG(self):
        return self.pick(["True", "False"])

    def AXIS(self):
        rank = max(self.values[self.a].ndim, 1)
        return str(self.random.integers(-rank, rank))

    def AXES(self):
        return self.pick(["None", "()", "-1", self.AXIS(), f"({self.AXIS()}, {self.AXIS()})"])

    def ORDER(self):
        return str(self.random.permutation(self.values[self.a].ndim).tolist())

    def INDEX(self):
        return ", ".join(self.index_part() for _ in range(self.random.integers(1, 5)))

    def index_part(self):
        ends = ["", "", "", "0", "1", "2", "-1", "-2", "-10", "10", "2**63", "-2**70"]
        steps = ["", "", "2", "-1", "-1", "-3", "2**62"]
        part = f"{self.pick(ends)}:{self.pick(ends)}:{self.pick(steps)}"
        array = self.pick(["[0, -1, 0]", "np.array([[1], [0]])", "[]"])
        return self.pick([part, part, part, ":", "None", "...", "0", "-1", "np.int32(1)", array])

    def bounds(self, arguments):
        """For each result, its dtype and the least and the most that each element may be."""
        plain = dict(arguments)
        for step in self.steps:
            plain[step.name] = evaluate(step.text, step.operands(plain))
        runs = [self.run(arguments, plain, noisy) for noisy in [False] + [True] * 6]
        return [spread(plain[name].dtype, [run[name] for run in runs]) for name in self.results]

    def run(self, arguments, plain, noisy):
        """With noise, each step that may round otherwise than NumPy is a few bits off."""
        values = {name: widened(array) for name, array in arguments.items()}
        for step in self.steps:
            operands, dtype = step.operands(values), plain[step.name].dtype
            if dtype in HALVES and step.kind is not JUMPING:
                operands = {name: array.astype(np.float32) for name, array in operands.items()}
            if noisy and step.kind is SUMMING and is_float(dtype):
                wide = widened(plain[step.name]).dtype
                operands = {name: self.shaken(x, wide) for name, x in operands.items()}
            result = widened(evaluate(step.text, operands))
            if dtype in HALVES:
                result = result.astype(np.float32)
            if noisy and step.name in self.inexact:
                result = self.shaken(result, result.dtype)
            values[step.name] = result
        return values

    def shaken(self, array, dtype):
        limits = np.finfo(dtype)
        noise = self.random.standard_normal(array.shape) * 2
        noise += np.sign(noise)  # so that rounding cannot remove it
        with np.errstate(all="ignore"):
            shift = noise * np.maximum(
                abs(array.astype(float)) * limits.eps, limits.smallest_subnormal
            )
            return np.where(np.isfinite(array) & (array != 0), array + shift, array).astype(dtype)


def departs_from_numpy(step, operands, result):
    """ml_dtypes lacks these two for bfloat16, so NumPy falls back on float32."""
    has_bfloat16 = any(array.dtype == BFLOAT16 for array in operands.values())
    return has_bfloat16 and result.dtype == np.float32 and re.search("clip|@", step.text)


def spread(dtype, runs):
    """Where noise decides whether a result is finite, any is right: its bounds are -inf and inf."""
    exact, *noisy = runs
    if not is_float(dtype):
        return dtype, exact, exact
    with np.errstate(all="ignore"):
        exact, noisy = exact.astype(np.float64), np.array(noisy, np.float64)
        same = (noisy == exact) | (np.isnan(noisy) & np.isnan(exact))
        margin = 16 * np.where(same, 0, abs(noisy - exact)).max(0)
        low = np.where(np.isfinite(margin), exact - margin, -np.inf)
        high = np.where(np.isfinite(margin), exact + margin, np.inf)
        return dtype, low.astype(dtype), high.astype(dtype)
