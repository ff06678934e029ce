"""Times single operators through the provider, and in ONNX Runtime alone."""

import argparse
import math
import re
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from figures.report import Report, add_json_flag
from jitkern.onnxruntime import InferenceSession, get_ep_name

from . import images, tensors
from .case import Case

# Of the largest element, by the size of a float.
TOLERANCES = {2: 4e-3, 4: 1e-4, 8: 1e-6}
TURN_SECONDS = 1e-3
MIN_ROUNDS = 7
# Of new sessions for each case, since where their buffers fall moves either one's time.
PAIRS, MOST_PAIRS = 3, 30
LIMIT = 1.3


class Mismatch(Exception):
    """The two sessions cannot be compared."""


def make_sessions(model: bytes, threads: int) -> tuple[Any, Any]:
    """With the provider, and without."""

    def options() -> Any:
        made = onnxruntime.SessionOptions()
        made.intra_op_num_threads, made.log_severity_level = threads, 4
        made.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        # Otherwise one session's threads would spin through the other's turn.
        made.add_session_config_entry("session.force_spinning_stop", "1")
        return made

    ours = InferenceSession(model, options(), enable_fallback=0)
    if any(part.ep_name != get_ep_name() for part in ours.get_provider_graph_assignment_info()):
        raise Mismatch("the provider did not take the model")
    return ours, onnxruntime.InferenceSession(model, options(), ["CPUExecutionProvider"])


def check(ours: Any, hosts: Any) -> None:
    if ours.shape != hosts.shape or ours.dtype != hosts.dtype:
        raise Mismatch(f"{ours.dtype}{ours.shape}, where the host has {hosts.dtype}{hosts.shape}")
    if hosts.dtype.kind == "f":
        largest = float(np.abs(hosts[np.isfinite(hosts)]).max(initial=0))
        tolerance = TOLERANCES[hosts.itemsize] * largest
        agrees = np.allclose(ours, hosts, rtol=0, atol=tolerance, equal_nan=True)
    else:
        agrees = np.array_equal(ours, hosts)
    if not agrees:
        raise Mismatch("the results differ")


def race(runs: list[Callable[[], Any]], seconds: float, clock: Callable[[], float]) -> list[float]:
    """Each one's least time for a call, over short turns that they take alternately."""
    best = [math.inf] * len(runs)
    rounds, end = 0, clock() + seconds
    while rounds < MIN_ROUNDS or clock() < end:
        for i, run in enumerate(runs):
            calls = max(int(TURN_SECONDS / best[i]), 1)
            run()  # brings its arrays back into the caches
            start = clock()
            for _ in range(calls):
                run()
            best[i] = min(best[i], (clock() - start) / calls)
        rounds += 1
    return best


def measure(case: Case, threads: int, seconds: float) -> list[float]:
    model, feed = case.build()
    ours, host = make_sessions(model, threads)
    runs = [lambda: ours.run(None, feed), lambda: host.run(None, feed)]
    for results in zip(runs[0](), runs[1](), strict=True):
        check(*results)
    # A thread's own time leaves out what other processes take.
    return race(runs, seconds, time.thread_time if threads == 1 else time.perf_counter)


def least_times(case: Case, threads: int, seconds: float) -> tuple[float, float]:
    """A case that seems over the limit gets more pairs, in which both may do better."""
    ours = hosts = math.inf
    for pair in range(MOST_PAIRS):
        if pair >= PAIRS and ours <= LIMIT * hosts:
            break
        times = measure(case, threads, seconds / PAIRS)
        ours, hosts = min(ours, times[0]), min(hosts, times[1])
    return ours, hosts


def main() -> None:
    parser = argparse.ArgumentParser("./dev operators", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="for the cases' names")
    parser.add_argument("--threads", type=int, default=1, help="of each session (default 1)")
    parser.add_argument("--seconds", type=float, default=0.1, help="for each case (default 0.1)")
    add_json_flag(parser)
    args = parser.parse_args()
    cases = [case for case in tensors.CASES + images.CASES if re.search(args.pattern, case.name)]
    if not cases:
        parser.error(f"no case matches {args.pattern!r}")
    report = Report({"ONNX Runtime": onnxruntime.__version__}, name_width=70)
    report.results["limit"] = LIMIT
    ratios, mismatches = [], []
    for case in cases:
        try:
            ours, hosts = least_times(case, args.threads, args.seconds)
        except Mismatch as error:
            mismatches.append(f"{case.name}: {error}")
            continue
        ratios.append(ours / hosts)
        times = {"jitkern µs": ours * 1e6, "ONNX Runtime µs": hosts * 1e6}
        report.add({"case": case.name, **times, "ratio": ours / hosts})
    if ratios:
        over, mean = sum(ratio > LIMIT for ratio in ratios), statistics.geometric_mean(ratios)
        print(f"\n{over} of {len(ratios)} are over {LIMIT}. The geometric mean is {mean:.2f}.")
    report.write(args.json)
    if mismatches:
        sys.exit("\n".join(["These could not be compared:", *mismatches]))


if __name__ == "__main__":
    main()
