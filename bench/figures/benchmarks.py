"""The commands whose results are published."""

import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from .files import ROOT, Json, this_isa

# These steer the build. Any other JITKERN_ variable would change what is measured, unrecorded.
BUILD_VARIABLES = {"JITKERN_PEERS", "JITKERN_WERROR"}


class Benchmark(NamedTuple):
    """Given `flag`, the command writes JSON: "versions" of its peers, and lists of rows."""

    command: str
    flag: str = "--json"
    convert: Callable[[Json], Json] = dict


def least_times(google_benchmark: Json) -> Json:
    """Of each benchmark's repetitions."""
    nanoseconds: dict[str, list[float]] = {}
    for run in google_benchmark["benchmarks"]:
        if run.get("error_occurred"):
            raise SystemExit(f"{run['name']} failed: {run['error_message']}")
        if run["run_type"] == "iteration":
            unit = {"ns": 1, "us": 1e3}[run["time_unit"]]
            nanoseconds.setdefault(run["name"], []).append(run["real_time"] * unit)
    return {"rows": [{"name": name, "ns": min(nanoseconds[name])} for name in sorted(nanoseconds)]}


COMPARE = "./dev compare --seconds 0.4"
LLM_KERNELS = (
    f"{COMPARE} '^q-(one|many)/.*x4096' '^q-rare/(.*_K|.*_XS)/128'"
    " '^sdpa-(one|unshared|prompt|encoder)'"
)
BENCHMARKS = {
    "compare": Benchmark(COMPARE),
    "compare-avx2": Benchmark(f"JITKERN_MAX_ISA=avx2 {COMPARE}"),
    "models": Benchmark("./dev models --seconds 6"),
    "operators": Benchmark("./dev operators"),
    "llm": Benchmark("./dev llm --compare --rounds 3"),
    "llm-kernels": Benchmark(LLM_KERNELS),
    "llm-kernels-avx2": Benchmark(f"JITKERN_MAX_ISA=avx2 {LLM_KERNELS}"),
    "minilm": Benchmark("./dev minilm --seconds 4"),
    "schedule": Benchmark("./dev schedule"),
    "formulas": Benchmark("./dev formulas"),
    "overheads": Benchmark(
        "./dev bench '^Overhead|^Graph/Compile/' --benchmark_repetitions=25"
        " --benchmark_min_time=0.02 --benchmark_enable_random_interleaving"
        " --benchmark_display_aggregates_only",
        flag="--benchmark_out",
        convert=least_times,
    ),
}
if this_isa() != "AVX-512":
    del BENCHMARKS["compare-avx2"], BENCHMARKS["llm-kernels-avx2"]


def measure(benchmark: Benchmark) -> Json | None:
    """None if the command fails."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if name in BUILD_VARIABLES or not name.startswith("JITKERN_")
    }
    print(f"=== {benchmark.command}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "results.json"
        command = f"{benchmark.command} {benchmark.flag}={shlex.quote(str(path))}"
        if subprocess.call(command, shell=True, cwd=ROOT, env=environment) != 0:
            return None
        return benchmark.convert(json.loads(path.read_text("utf-8")))
