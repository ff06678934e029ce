"""Runs an ONNX model with and without jitkern, and compares results and speed."""

import argparse
import collections
import contextlib
import math
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from jitkern.onnxruntime import InferenceSession
from jitkern.onnxruntime._inputs import configured_sizes, make_input

_INFO = 1  # ONNX Runtime's log level


def _assignment(text: str) -> tuple[str, list[float]]:
    name, _, numbers = text.rpartition("=")
    with contextlib.suppress(ValueError):
        if name.strip():
            parts = re.split(r"[\s,x×]+", numbers.lower().strip(" []()"))
            return name.strip(), [float(part) for part in parts]
    raise argparse.ArgumentTypeError(f"{text!r} is not NAME=NUMBERS")


def _share(text: str) -> float:
    with contextlib.suppress(ValueError):
        share = float(text.strip().removesuffix("%")) / (100 if "%" in text else 1)
        if 0 <= share < 1:
            return share
    raise argparse.ArgumentTypeError(f"{text!r} is not a share from 0 to below 1")


def _word(text: str) -> str:
    return text.strip().lower()


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("jitkern-onnx", description=__doc__)
    parser.add_argument("model", help="an .onnx file")
    for flag, form, words in (
        ("--size", "NAME=N", "a dynamic size by its name; by default a batch is 1, others 128"),
        ("--shape", "INPUT=AxB", "an input's whole shape"),
        ("--value", "INPUT=A,B", "an input's elements, or one for all of them"),
    ):
        parser.add_argument(
            flag, metavar=form, type=_assignment, action="append", default=[], help=words
        )
    parser.add_argument("--inputs", metavar="FILE.npz", help="arrays by the inputs' names")
    for flag, other, words in (
        ("--precision", "int8", "int8 runs the products by weights on 8-bit integers"),
        ("--padding", "skip", "skip gives zeros for the tokens that the mask hides"),
    ):
        parser.add_argument(flag, type=_word, choices=["exact", other], default="exact", help=words)
    parser.add_argument(
        "--padded",
        metavar="SHARE",
        type=_share,
        help="of a mask that is made up; by default 0, or with --padding skip 0.5",
    )
    parser.add_argument("--threads", type=int, default=0, help="by default ONNX Runtime's choice")
    parser.add_argument("--seconds", type=float, default=2, help="for the timing (default 2)")
    return parser.parse_args(arguments)


def make_feed(session: Any, args: argparse.Namespace) -> dict[str, Any]:
    declared = session.get_inputs()
    given = dict(np.load(args.inputs)) if args.inputs else {}
    shapes, values = dict(args.shape), dict(args.value)
    sizes = {name: int(numbers[0]) for name, numbers in args.size}
    names = [each.name for each in declared]
    axes = {
        t.strip()
        for i in declared
        for s in i.shape
        if isinstance(s, str)
        for t in (s, *s.split("+"))
    }
    for what, used, known in ("input", {*given, *shapes, *values}, names), ("size", sizes, axes):
        for name in set(used) - set(known):
            raise ValueError(f"the model has no {what} {name}; it has {', '.join(sorted(known))}")
    sizes = configured_sizes(args.model) | sizes
    padded = 0.5 * (args.padding == "skip") if args.padded is None else args.padded
    feed = {}
    for each in declared:
        if each.name in given:
            feed[each.name] = given[each.name]
            continue
        shape = [int(size) for size in shapes.get(each.name, [])]
        array = make_input(each, sizes, shape, padded)
        if each.name in values:
            array[...] = np.reshape(values[each.name], array.shape if values[each.name][1:] else ())
        feed[each.name] = array
    return feed


@contextlib.contextmanager
def _captured_stderr() -> Iterator[list[str]]:
    """ONNX Runtime logs to the file descriptor, past sys.stderr."""
    lines: list[str] = []
    with tempfile.TemporaryFile("w+", errors="replace") as file:
        saved = os.dup(2)
        os.dup2(file.fileno(), 2)
        try:
            yield lines
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            file.seek(0)
            lines += re.sub(r"\x1b\[[\d;]*m", "", file.read()).splitlines()


def describe_share(log: list[str]) -> str:
    taken = [int(m[1]) for line in log if (m := re.search(r"jitkern takes (\d+) nodes", line))]
    # The host asks again about what is left, so a node may be logged twice.
    left = {
        (m[1], m[2]): m[3]
        for line in reversed(log)
        if (m := re.search(r'jitkern leaves (\w+) "(.*?)": (.*)', line))
    }
    lines = [m[0] for line in log if (m := re.search("jitkern takes nothing.*", line))][:1]
    total = sum(taken) + len(left)
    lines.append(
        f"Taken: {sum(taken)} of {total} nodes ({sum(taken) / max(total, 1):.0%}),"
        f" in {len(taken)} region{'s' * (len(taken) != 1)}."
    )
    causes = collections.defaultdict(collections.Counter[str])  # type: ignore[var-annotated]
    for (kind, _), reason in left.items():
        causes[re.sub(r"^\w+\(.*\): ", "", reason)][kind] += 1
    for reason, kinds in causes.items():
        lines.append(f"Left: {', '.join(f'{k} x{n}' for k, n in kinds.most_common())}: {reason}")
    return "\n".join(lines)


def describe_difference(
    names: list[str], ours: list[Any], theirs: list[Any], skips_padding: bool = False
) -> str:
    worst, text, zeroed, values = -1.0, "No output is a numeric tensor.", 0, 0
    for name, a, b in zip(names, ours, theirs, strict=True):
        if not isinstance(a, np.ndarray) or a.dtype.kind not in "biuf":
            continue
        if a.shape != b.shape:
            return f"Output {name} has shape {a.shape}, against {b.shape}. Is the model random?"
        a, b = a.astype(float), b.astype(float)
        differs = (a != b) & ~(np.isnan(a) & np.isnan(b))
        if skips_padding:
            zeroed, values = zeroed + int(np.count_nonzero(differs & (a == 0))), values + a.size
            differs &= a != 0
        gap = np.nan_to_num(np.abs(a[differs] - b[differs]), nan=math.inf).max(initial=0)
        if gap > worst:
            peak = np.abs(b[np.isfinite(b)]).max(initial=0)
            worst, text = gap, f"Largest difference: {gap:.2g} in {name}, which reaches {peak:.3g}."
    return (
        f"{zeroed / max(values, 1):.0%} of the values are now 0. {text}" if skips_padding else text
    )


def race(runs: Sequence[Callable[[], object]], seconds: float) -> list[float]:
    """Each one's best time, over turns that they take alternately."""
    best = [math.inf] * len(runs)
    end = time.monotonic() + seconds
    while math.inf in best or time.monotonic() < end:
        for i, run in enumerate(runs):
            time.sleep(0.03)  # until the last one's threads have stopped spinning
            turn = time.monotonic() + 0.1
            while time.monotonic() < turn:
                start = time.perf_counter()
                run()
                best[i] = min(best[i], time.perf_counter() - start)
    return best


def compare(args: argparse.Namespace) -> None:
    import onnxruntime

    def options(log_level: int) -> Any:
        made = onnxruntime.SessionOptions()
        made.intra_op_num_threads, made.log_severity_level = args.threads, log_level
        return made

    plain = onnxruntime.InferenceSession(args.model, options(3), ["CPUExecutionProvider"])
    feed = make_feed(plain, args)
    print("Inputs:", ", ".join(f"{name} {list(np.shape(a))}" for name, a in feed.items()))
    with _captured_stderr() as log:
        fast = InferenceSession(args.model, options(_INFO), enable_fallback=0)
    print(describe_share(log))
    # Each option is tried alone, and then with the other.
    chosen = {"precision": args.precision, "padding": args.padding}
    chosen = {name: value for name, value in chosen.items() if value != "exact"}
    variants = [{name: value} for name, value in chosen.items()] + [chosen] * (len(chosen) > 1)
    sessions = [plain, fast]
    for variant in variants:
        keywords: dict[str, Any] = {"enable_fallback": 0, **variant}
        sessions.append(InferenceSession(args.model, options(3), **keywords))

    quiet = onnxruntime.RunOptions()
    quiet.log_severity_level = 4
    runs = [lambda own=own: own.run(None, feed, quiet) for own in sessions]
    names, wanted = [output.name for output in plain.get_outputs()], runs[0]()
    print(describe_difference(names, runs[1](), wanted))
    theirs, ours, *others = race(runs, args.seconds)
    print(
        f"Time: {ours * 1e3:.3f} ms with jitkern, {theirs * 1e3:.3f} ms without."
        f" Speed-up: {theirs / ours:.2f}."
    )
    for variant, run, seconds in zip(variants, runs[2:], others, strict=True):
        flags = " ".join(f"--{name} {value}" for name, value in variant.items())
        difference = describe_difference(names, run(), wanted, "padding" in variant)
        print(
            f"With {flags}: {seconds * 1e3:.3f} ms. Speed-up: {theirs / seconds:.2f}. {difference}"
        )


def main(arguments: Sequence[str] | None = None) -> None:
    args = _parse(arguments)
    try:
        compare(args)
    except Exception as error:  # ONNX Runtime's own errors share no narrower base
        sys.exit(f"jitkern-onnx: {error}")


if __name__ == "__main__":
    main()
