"""Times five formulas in jitkern, NumPy, numexpr and PyTorch, and what a small call costs."""

import argparse
import ctypes
import math
import os
import tempfile
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import jitkern as jk
import numexpr
import numpy as np
import torch
from figures.report import Report, add_json_flag
from torch.nn import functional

Formula = Callable[..., Any]
Call = Callable[[], Any]

ENGINES = ("jitkern", "NumPy", "numexpr", "PyTorch", "torch.compile")
TOLERANCE = 1e-5
ROUNDS = 12
SECONDS_A_TURN = 0.005


class Case(NamedTuple):
    operands: str  # m for a matrix, p for a positive one, and r for a row
    jitkern: Formula
    numpy: Formula
    numexpr: Formula
    torch: Formula


class Times(NamedTuple):
    """Seconds, in the order of ENGINES."""

    first: list[float]
    least: list[float]

    def ratio(self) -> float:
        return min(self.least[1:]) / self.least[0]


def evaluate(text: str, **values: Any) -> Any:
    """numexpr takes a literal as a double, so each number goes in as a float32."""
    floats = {name: np.asarray(value, np.float32) for name, value in values.items()}
    return numexpr.evaluate(text, floats)


def gelu_numpy(x: Any, bias: Any) -> Any:
    h = x + bias
    return 0.5 * h * (1 + np.tanh(math.sqrt(2 / math.pi) * (h + 0.044715 * h * h * h)))


def gelu_numexpr(x: Any, bias: Any) -> Any:
    text = "half * (x + b) * (1 + tanh(s * ((x + b) + c * (x + b) ** 3)))"
    return evaluate(text, x=x, b=bias, half=0.5, s=math.sqrt(2 / math.pi), c=0.044715)


def norm_numpy(x: Any, residual: Any, scale: Any) -> Any:
    h = x + residual
    return h / np.sqrt((h * h).mean(-1, keepdims=True) + 1e-5) * scale


def norm_numexpr(x: Any, residual: Any, scale: Any) -> Any:
    """NumPy reduces faster than numexpr."""
    h = evaluate("x + r", x=x, r=residual)
    gain = 1 / np.sqrt(np.vecdot(h, h)[:, None] / h.shape[-1] + 1e-5)
    return evaluate("h * gain * scale", h=h, gain=gain, scale=scale)


def softmax_numpy(x: Any, mask: Any) -> Any:
    scores = x * 0.125 + mask
    e = np.exp(scores - scores.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def softmax_numexpr(x: Any, mask: Any) -> Any:
    scores = evaluate("x * scale + mask", x=x, scale=0.125, mask=mask)
    e = evaluate("exp(s - top)", s=scores, top=scores.max(-1, keepdims=True))
    return evaluate("e / total", e=e, total=e.sum(-1, keepdims=True))


def adam(sqrt: Formula, p: Any, g: Any, m: Any, v: Any) -> Any:
    m = 0.9 * m + 0.1 * g
    v = 0.999 * v + 0.001 * g * g
    return p - 0.001 * m / (sqrt(v) + 1e-8), m, v


def adam_numexpr(p: Any, g: Any, m: Any, v: Any) -> Any:
    m = evaluate("a * m + b * g", m=m, g=g, a=0.9, b=0.1)
    v = evaluate("a * v + b * g * g", v=v, g=g, a=0.999, b=0.001)
    return evaluate("p - lr * m / (sqrt(v) + eps)", p=p, m=m, v=v, lr=0.001, eps=1e-8), m, v


CASES = {
    "SwiGLU": Case(
        "mm",
        lambda a, b: jk.silu(a) * b,
        lambda a, b: a / (1 + np.exp(-a)) * b,
        lambda a, b: evaluate("a / (1 + exp(-a)) * b", a=a, b=b),
        lambda a, b: functional.silu(a) * b,
    ),
    "bias, GELU": Case(
        "mr",
        lambda x, bias: jk.gelu_tanh(x + bias),
        gelu_numpy,
        gelu_numexpr,
        lambda x, bias: functional.gelu(x + bias, approximate="tanh"),
    ),
    "residual, RMSNorm": Case(
        "mmr",
        lambda x, residual, scale: jk.rms_norm(x + residual, scale),
        norm_numpy,
        norm_numexpr,
        lambda x, residual, scale: functional.rms_norm(x + residual, scale.shape, scale, 1e-5),
    ),
    "scale, mask, softmax": Case(
        "mr",
        lambda x, mask: jk.softmax(x * 0.125 + mask),
        softmax_numpy,
        softmax_numexpr,
        lambda x, mask: torch.softmax(x * 0.125 + mask, -1),
    ),
    "Adam's update": Case(
        "mmmp",
        partial(adam, jk.sqrt),
        partial(adam, np.sqrt),
        adam_numexpr,
        partial(adam, torch.sqrt),
    ),
}


def make_calls(case: Case, rows: int, columns: int) -> list[Call]:
    """In the order of ENGINES. All read the same memory, and allocate their results."""
    tensors = [
        torch.rand(rows, columns) + 0.1
        if kind == "p"
        else torch.randn((rows, columns) if kind == "m" else columns)
        for kind in case.operands
    ]
    arrays = [tensor.numpy() for tensor in tensors]
    on_arrays: list[Formula] = [jk.fuse(case.jitkern), case.numpy, case.numexpr]
    compiled = torch.compile(case.torch, dynamic=False, fullgraph=True)
    on_tensors: list[Formula] = [case.torch, compiled]
    return [*(partial(f, *arrays) for f in on_arrays), *(partial(f, *tensors) for f in on_tensors)]


def first_calls(name: str, calls: list[Call]) -> list[float]:
    """Their times. Each result must agree with NumPy's."""
    times, results = [], []
    for call in calls:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        results.append(np.stack(result) if isinstance(result, tuple) else np.asarray(result))
    for engine, result in zip(ENGINES, results, strict=True):
        np.testing.assert_allclose(
            result, results[1], TOLERANCE, TOLERANCE, err_msg=f"{name}, {engine}", strict=True
        )
    return times


def race(calls: list[Call], pause: float = 0) -> list[float]:
    """Each one's least time, over turns that they take alternately."""
    best = [timeit.timeit(call, number=1) for call in calls]
    for _ in range(ROUNDS):
        for i, call in enumerate(calls):
            time.sleep(pause)
            number = math.ceil(SECONDS_A_TURN / best[i])
            best[i] = min(best[i], min(timeit.repeat(call, number=number, repeat=2)) / number)
    return best


def time_formulas(args: argparse.Namespace, capability: str) -> dict[str, Times]:
    """Needs a process of its own, since PyTorch picks its instruction set once."""
    os.environ["ATEN_CPU_CAPABILITY"] = capability
    for set_threads in (jk.set_threads, numexpr.set_num_threads, torch.set_num_threads):
        set_threads(args.threads)
    keep_freed_memory()
    torch.manual_seed(0)
    if torch.backends.cpu.get_cpu_capability() != capability.upper():
        raise RuntimeError(f"PyTorch does not run its {capability} code")
    times = {}
    with tempfile.TemporaryDirectory() as cache, torch.inference_mode():
        os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", cache)
        for name, case in CASES.items():
            calls = make_calls(case, args.rows, args.columns)
            first = first_calls(name, calls)
            # Idle threads spin for a while, on the cores that the next engine needs.
            times[name] = Times(first, race(calls, pause=0.04 * (args.threads > 1)))
    return times


def report_formulas(report: Report, args: argparse.Namespace) -> None:
    """On Zen 5, PyTorch's exp for AVX-512 is 25 times as slow as its AVX2 one, so both run."""
    native = torch.backends.cpu.get_cpu_capability().lower()
    capabilities = [native, "avx2"] if native == "avx512" else [native]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        runs = list(pool.map(partial(time_formulas, args), capabilities))
    kept = {name: min((run[name] for run in runs), key=Times.ratio) for name in CASES}
    for name, case in kept.items():
        times = {f"{engine} µs": t * 1e6 for engine, t in zip(ENGINES, case.least, strict=True)}
        report.add({"formula": name, **times, "ratio": case.ratio()})
    for name, case in kept.items():
        times = {"jitkern ms": case.first[0] * 1e3, "torch.compile ms": case.first[-1] * 1e3}
        report.add({"first call": name, **times}, "first calls")


def time_small_calls(report: Report) -> None:
    x = np.ones(16, np.float32)
    calls: dict[str, Call] = {
        "np.add": partial(np.add, x, x),
        "jk.add": partial(jk.add, x, x),
        "jk.softmax": partial(jk.softmax, x),
        "a fused function": partial(jk.fuse(CASES["SwiGLU"].jitkern), x, x),
        "a Program": partial(jk.compile("y = silu(x)", {"x": (None,)}, outputs="y"), x),
        "a Linear": partial(jk.Linear(np.eye(16)), x),
    }
    best = race(list(calls.values()))
    for name, seconds in zip(calls, best, strict=True):
        times = {"time ns": seconds * 1e9, "over np.add's": seconds / best[0]}
        report.add({"on 16 floats": name, **times}, "small calls")


def keep_freed_memory() -> None:
    """Otherwise malloc returns it to the system, and page faults cost PyTorch most of its time."""
    trim_threshold, mmap_max = -1, -4
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(trim_threshold, 2**31 - 1)
    mallopt(mmap_max, 0)


def main() -> None:
    parser = argparse.ArgumentParser("./dev formulas", description=__doc__)
    parser.add_argument("--rows", type=int, default=256)
    parser.add_argument("--columns", type=int, default=1024)
    parser.add_argument("--threads", type=int, default=1)
    add_json_flag(parser)
    args = parser.parse_args()
    peers = {"NumPy": np, "numexpr": numexpr, "PyTorch": torch}
    report = Report({name: peer.__version__ for name, peer in peers.items()}, name_width=20)
    report.results["shape"] = f"{args.rows}×{args.columns}"
    report_formulas(report, args)
    time_small_calls(report)
    report.write(args.json)


if __name__ == "__main__":
    main()
