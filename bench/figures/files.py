"""The published results: docs/figures/CPU/BENCHMARK.json."""

import json
import re
import subprocess
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
FOLDER = DOCS / "figures"
DIGITS = 4


class NotMeasured(Exception):
    """No CPU has a file of the benchmark that this names."""


def cpuinfo(field: str) -> str:
    return str(re.findall(rf"^{field}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)[0])


def this_isa() -> str:
    flags = cpuinfo("flags").split()
    return "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else "no AVX2"


def this_cpu() -> str:
    """Virtual machines give one name, such as "AMD EPYC", to CPUs of many generations."""
    name = " ".join(re.sub(r"\((R|TM)\)", "", cpuinfo("model name")).split())
    return f"{name} (family {cpuinfo('cpu family')}, model {cpuinfo('model')}, {this_isa()})"


def path_of(benchmark: str, cpu: str) -> Path:
    return FOLDER / "-".join(re.findall(r"\w+", cpu.lower())) / f"{benchmark}.json"


def to_text(run: Json) -> str:
    """JSON with a line for each row, and no more digits than a timing has."""
    run = json.loads(json.dumps(run), parse_float=lambda text: float(f"{float(text):.{DIGITS}g}"))

    def line(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)

    def lines(value: Any) -> str:
        if isinstance(value, list):
            return "[\n  " + ",\n  ".join(map(line, value)) + "\n ]"
        return line(value)

    return "{\n" + ",\n".join(f" {line(key)}: {lines(run[key])}" for key in run) + "\n}\n"


def git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).strip()


def save(benchmark: str, command: str, results: Json) -> Path:
    commit = git("rev-parse", "--short", "HEAD")
    if git("status", "--porcelain", "--", ":!docs", ":!*.md"):
        commit += ", with changes"
    run = {
        "benchmark": benchmark,
        "cpu": this_cpu(),
        "date": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "commit": commit,
        "command": command,
        "versions": {},
    }
    path = path_of(benchmark, this_cpu())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(to_text(run | results), "utf-8")
    return path


def runs(benchmark: str) -> list[Json]:
    """One for each CPU, the newest first."""
    found = [json.loads(path.read_text("utf-8")) for path in FOLDER.glob(f"*/{benchmark}.json")]
    return sorted(found, key=lambda run: (run["date"], run["cpu"]), reverse=True)


def newest(benchmark: str) -> Json:
    """The manual shows this one, since it is the closest to today's code."""
    if found := runs(benchmark):
        return found[0]
    raise NotMeasured(benchmark)
