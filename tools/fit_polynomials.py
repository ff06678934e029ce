#!/usr/bin/env python3
"""Fits the polynomials of jit/math, and writes jit/math/coefficients.h.

Needs mpmath, NumPy and clang-format. Each fit minimises the largest weighted
error on a grid. Coefficients are rounded one at a time, lowest first,
and the rest refitted, so that they make up for each rounding.
"""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import mpmath as mp
import numpy as np
import numpy.typing as npt

mp.mp.prec = 160
Real: TypeAlias = mp.mpf
Function = Callable[[Real], Real]
Array: TypeAlias = npt.NDArray[np.float64]

GRID_POINTS = 400
MANTISSA_BITS = {"Float": 24, "Double": 53}
# Rounding in the range reduction can land a little outside the half step.
HALF_LN2 = mp.ln2 / 2 * 1.0005
OUTPUT = Path(__file__).resolve().parent.parent / "jit/math/coefficients.h"


@dataclass
class Fit:
    """P(x) approximates `target`; `weight` turns its error into the result's."""

    name: str
    comment: str
    target: Function
    weight: Function
    low: Real
    high: Real
    terms: dict[str, int]


def round_to(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def lawson(basis: Array, target: Array) -> Array:
    """The c that minimises max |basis @ c - target|, by reweighted least squares."""
    emphasis = np.ones(len(target))
    for _ in range(400):
        root = np.sqrt(emphasis)
        solution = np.linalg.lstsq(basis * root[:, None], target * root, rcond=1e-15)[0]
        emphasis *= np.abs(basis @ solution - target) + 1e-60
        emphasis /= emphasis.sum()
    return np.asarray(solution, dtype=np.float64)


def best_constant_term(xs: list[Real], ys: list[Real], ws: list[Real], terms: int) -> Real:
    """P(0), for the polynomial P that minimises max |w * (P(x) - y)|."""

    def chebyshev(x: Real) -> list[Real]:
        u = (2 * x - xs[0] - xs[-1]) / (xs[-1] - xs[0])
        values = [Real(1), u]
        while len(values) < terms:
            values.append(2 * u * values[-1] - values[-2])
        return values[:terms]

    rows = [chebyshev(x) for x in xs]
    basis = np.array([[w * t for t in row] for row, w in zip(rows, ws, strict=True)], dtype=float)
    series = [Real(0)] * terms
    # Each round fits, in double, what the ones before left over.
    for _ in range(3):
        left = [w * (y - mp.fdot(row, series)) for row, y, w in zip(rows, ys, ws, strict=True)]
        step = lawson(basis, np.array(left, dtype=float))
        series = [c + float(d) for c, d in zip(series, step, strict=True)]
    return mp.fdot(chebyshev(Real(0)), series)


def solve(fit: Fit, precision: str) -> tuple[list[Real], Real]:
    """Rounded coefficients, lowest first, and their largest weighted error."""
    middle, half = (fit.low + fit.high) / 2, (fit.high - fit.low) / 2
    xs = [middle - half * mp.cospi((i + 0.5) / GRID_POINTS) for i in range(GRID_POINTS)]
    ys, ws = [fit.target(x) for x in xs], [abs(fit.weight(x)) for x in xs]
    coefficients = []
    for terms in range(fit.terms[precision], 0, -1):
        lowest = round_to(best_constant_term(xs, ys, ws, terms), MANTISSA_BITS[precision])
        coefficients.append(lowest)
        ys = [(y - lowest) / x for x, y in zip(xs, ys, strict=True)]
        ws = [abs(w * x) for x, w in zip(xs, ws, strict=True)]
    return coefficients, max(abs(w * y) for y, w in zip(ys, ws, strict=True))


def normal_tail(a: Real) -> Real:
    return mp.ncdf(-a)


def excess_fit(precision: str, terms: int, steps: int) -> Fit:
    return Fit(
        "Excess",
        f"e^r - 1 = r + r^2 P(r), |r| <= ln(2) / {2 * steps}",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.exp(r),
        -HALF_LN2 / steps,
        HALF_LN2 / steps,
        {precision: terms},
    )


def gelu_fit(precision: str, terms: int, high: float) -> Fit:
    def weight(a: Real) -> Real:
        tail = normal_tail(a)
        return a * mp.ln2 * tail * max(1 / (1 - tail), a / 2)

    return Fit(
        "NormalTail",
        "Phi(-a) = 2^(a P(a) - 1)",
        lambda a: (mp.log(normal_tail(a), 2) + 1) / a,
        weight,
        Real(0),
        Real(high),
        {precision: terms},
    )


def erfc_fit(precision: str, terms: int, high: int) -> Fit:
    return Fit(
        "Erfc",
        f"erfc(1 + t) = 2^P(t), 0 <= t <= {high}",
        lambda t: mp.log(mp.erfc(1 + t), 2),
        lambda t: mp.ln2 * mp.erfc(1 + t) / mp.erf(1 + t),
        Real(0),
        Real(high),
        {precision: terms},
    )


FITS = [
    excess_fit("Float", terms=2, steps=8),
    excess_fit("Double", terms=10, steps=1),
    Fit(
        "Exp",
        "e^r = 1 + r P(r), |r| <= ln(2) / 2",
        lambda r: mp.expm1(r) / r,
        lambda r: r / mp.exp(r),
        -HALF_LN2,
        HALF_LN2,
        {"Float": 5, "Double": 11},
    ),
    Fit(
        "Exp2",
        "2^r = 1 + r P(r), |r| <= 1 / 2",
        lambda r: mp.expm1(r * mp.ln2) / r,
        lambda r: r / 2**r,
        Real(-0.5),
        Real(0.5),
        {"Float": 5, "Double": 11},
    ),
    Fit(
        "Tanh",
        "tanh(r) = r + r z P(z), z = r^2, |r| <= ln(2) / 4",
        lambda z: (mp.tanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z,
        Real(0),
        (HALF_LN2 / 2) ** 2,
        {"Float": 2, "Double": 6},
    ),
    gelu_fit("Float", terms=8, high=5.6),
    gelu_fit("Double", terms=23, high=8.6),
    Fit(
        "Log",
        "log((1 + s) / (1 - s)) = 2 s + s z P(z), z = s^2, |s| <= 3 - sqrt(8)",
        lambda z: (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z,
        lambda z: z / 2,
        Real(0),
        (3 - mp.sqrt(8)) ** 2 * 1.0005,
        {"Float": 3, "Double": 7},
    ),
    Fit(
        "Erf",
        "erf(x) = x + x P(z), z = x^2, |x| <= 1",
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
        lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
        Real(0),
        Real(1),
        {"Float": 7, "Double": 12},
    ),
    erfc_fit("Float", terms=7, high=3),
    erfc_fit("Double", terms=18, high=5),
    Fit(
        "Sine",
        "sin(r) = r + r z P(z), z = r^2, |r| <= 1.03 pi / 2",
        lambda z: (mp.sin(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / mp.sin(mp.sqrt(z)),
        Real(0),
        (1.03 * mp.pi / 2) ** 2,
        {"Float": 4, "Double": 8},
    ),
]


def literal(value: Real) -> str:
    mantissa, exponent = float(value).hex().split("p")
    return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}"


def array(name: str, values: list[Real]) -> str:
    return f"constexpr double k{name}[] = {{{', '.join(map(literal, values))}}};"


def pade(precision: str, degree: int) -> list[str]:
    """The Pade approximant of e^r, whose coefficients are exact in binary."""
    terms = [mp.binomial(degree, k) * mp.factorial(2 * degree - k) for k in range(degree + 1)]
    terms = [term / terms[-1] for term in terms]
    # Both sides then stay just below 1, where rounding costs least.
    scale = round_to(0.83 / terms[0], 5)
    terms = [term * scale for term in terms]
    ratio = mp.polyval(terms[::-1], HALF_LN2) / mp.polyval(terms[::-1], -HALF_LN2)
    error = float(abs(ratio / mp.exp(HALF_LN2) - 1))
    return [
        "// e^r = (E(z) + r O(z)) / (E(z) - r O(z)), z = r^2, |r| <= ln(2) / 2;",
        f"// error {error:.1e}.",
        array(f"PadeEven{precision}", terms[::2]),
        array(f"PadeOdd{precision}", terms[1::2]),
        "",
    ]


def ln2_factor() -> list[str]:
    """A short factor of ln(2) that leaves a float. exp.h limits its length."""

    def error(factor: int) -> Real:
        return abs(round_to(mp.ln2 / factor, 24) * factor - mp.ln2)

    best = min(range(1, 2731), key=error)
    return [
        f"// ln(2) over this is very nearly a float; error {float(error(best)):.1e}.",
        f"constexpr double kLn2Factor = {best};",
        "",
    ]


def inverse_pi_digits() -> list[str]:
    """As many as the largest double needs; see half_turns.h."""
    bits, count = 22, 54
    with mp.workprec(bits * count + 64):
        digits = [int(mp.ldexp(1 / mp.pi, bits * (i + 1))) % 2**bits for i in range(count)]
    return [
        "// The digits of 1 / pi after the point, of this many bits each.",
        f"constexpr int kInversePiDigitBits = {bits};",
        f"constexpr uint32_t kInversePiDigits[] = {{{', '.join(f'{d:#08x}' for d in digits)}}};",
        "",
    ]


def underflow_point(coefficients: list[Real], precision: str) -> Real:
    """The a at which 2^(a P(a) - 1) is the largest power of two to underflow."""
    goal = {"Float": -126, "Double": -1022}[precision]
    a, exponent = Real(0), Real(0)
    while exponent > goal:
        a += Real(2) ** -13
        previous, exponent = exponent, a * mp.polyval(coefficients[::-1], a)
        assert exponent < previous, "the fitted tail must keep falling"
    assert exponent > goal - 0.4
    return a


def declarations() -> list[str]:
    lines = []
    for fit in FITS:
        for precision in fit.terms:
            coefficients, error = solve(fit, precision)
            lines.append(f"// {fit.comment}; error {float(error):.1e}.")
            lines.append(array(fit.name + precision, coefficients))
            if fit.name == "NormalTail":
                end = literal(underflow_point(coefficients, precision))
                lines.append(f"constexpr double k{fit.name}End{precision} = {end};")
            lines.append("")
    lines += pade("Float", 3) + pade("Double", 6) + ln2_factor() + inverse_pi_digits()
    powers = [round_to(2 ** (Real(j) / 8), 24) for j in range(8)]
    bits = ", ".join(f"{int((p - 1) * 2**23):#08x}" for p in powers)
    lines.append("// The mantissa bits of the floats 2^(j / 8).")
    lines.append(f"constexpr uint32_t kEighthPowerMantissas[] = {{{bits}}};")
    return lines


def main() -> None:
    guard = "JITKERN_JIT_MATH_COEFFICIENTS_H_"
    lines = [
        "// Written by tools/fit_polynomials.py. Coefficients are lowest first.",
        f"#ifndef {guard}\n#define {guard}\n\n#include <cstdint>\n",
        "namespace jitkern::math {\n",
        *declarations(),
        f"\n}}  // namespace jitkern::math\n\n#endif  // {guard}\n",
    ]
    OUTPUT.write_text("\n".join(lines))
    subprocess.run(["clang-format", "-i", OUTPUT], check=True)


if __name__ == "__main__":
    main()
