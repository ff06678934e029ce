"""`./dev figures` on a copy of the manual, with benchmarks that give known results."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
# Answers with the file that is named after its command.
FAKE_DEV = """#!/bin/bash
env >environment
flag=${*: -1}
cp "$1.json" "${flag#*=}"
"""


def minilm(ratio):
    rows = [{"threads": 1, "ratio": ratio}, {"threads": 2, "ratio": 1 / 3}]
    return {"versions": {"Peer": "1.10"}, "rows": rows}


def compare(*ratios):
    family = {"id": "add", "title": "Adding", "against": "peers", "mean": 1.5, "lowest": ratios[0]}
    rows = [
        {"family": "add", "kernel": "VAdd", "shape": f"2x{i}", "rival": "Peer", "ratio": ratio}
        for i, ratio in enumerate(ratios)
    ]
    return {"skipped": {"Other": "not installed"}, "families": [family], "rows": rows}


class Copy:
    def __init__(self, root):
        self.root = root
        shutil.copytree(ROOT / "bench/figures", root / "bench/figures")
        shutil.copytree(ROOT / "docs", root / "docs", ignore=shutil.ignore_patterns("figures"))
        shutil.copy(ROOT / "README.md", root)
        (root / "dev").write_text(FAKE_DEV)
        (root / "dev").chmod(0o755)
        git = ["git", "-C", root, "-c", "user.name=test", "-c", "user.email=test"]
        subprocess.run([*git, "init", "-q"], check=True)
        subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
        assert self.figures("--rewrite").returncode == 0

    def figures(self, *arguments, **variables):
        environment = {**os.environ, "PYTHONPATH": str(self.root / "bench"), **variables}
        command = [sys.executable, "-m", "figures", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    def measure(self, name, results, command=None, **variables):
        (self.root / f"{command or name}.json").write_text(json.dumps(results))
        run = self.figures(name, **variables)
        assert run.returncode == 0, run.stderr
        (path,) = self.root.glob(f"docs/figures/*/{name}.json")
        return path

    def page(self, name):
        return (self.root / "docs" / name).read_text("utf-8")

    def edit(self, path, old, new):
        path = self.root / path
        assert old in path.read_text("utf-8")
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


@pytest.fixture
def copy(tmp_path):
    return Copy(tmp_path)


def test_a_file_names_its_cpu_and_has_a_line_for_each_row(copy):
    path = copy.measure("minilm", minilm(1.23456789))
    run = json.loads(path.read_text())
    assert re.search(r"family-\d+-model-\d+", path.parent.name)
    assert run["command"].startswith("./dev minilm")
    assert run["versions"] == {"Peer": "1.10"}
    assert '  {"threads": 1, "ratio": 1.235},' in path.read_text().splitlines()
    assert run["cpu"] in copy.page("graphs.md")
    assert "| 2 | 0.333 |" in copy.page("graphs.md")
    assert copy.figures("--check").returncode == 0


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("docs/performance.md", "| 1.50 |", "| 1.60 |"),
        ("docs/performance.svg", "Adding", "Dividing"),
        ("README.md", "Not measured yet", "Twice as fast"),
        (None, '"mean": 1.5', '"mean": 1.6'),
    ],
)
def test_the_check_catches_an_edit(copy, path, old, new):
    file = copy.measure("compare", compare(0.8, 2.0))
    assert copy.figures("--check").returncode == 0
    copy.edit(path or file, old, new)
    for _ in range(2):  # since the check mends nothing
        run = copy.figures("--check")
        assert run.returncode == 1
        assert (path or "docs/performance.md") in run.stderr
    copy.figures("--rewrite")
    assert copy.figures("--check").returncode == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<!-- figures: minilm -->", "", "must hold this once"),
        ("<!-- end of figures -->", "", "must hold this once"),
        ("figures: minilm", "figures: absent", "'absent'"),
    ],
)
def test_the_check_catches_a_broken_marker(copy, old, new, message):
    copy.edit("docs/graphs.md", old, new)
    run = copy.figures("--check")
    assert run.returncode == 1
    assert message in run.stderr


def test_losses_are_the_rows_below_one(copy):
    copy.measure("compare", compare(0.9, 0.999, 2.0, 0.5))
    page = copy.page("performance.md")
    assert "| Adding | 2 of 4 | VAdd 2×3: 0.50 (Peer); VAdd 2×0: 0.90 (Peer) |" in page
    assert "Other is left out: not installed." in page


@pytest.mark.parametrize(("year", "shown"), [(2000, "1.25"), (3000, "7.50")])
def test_the_newest_cpu_is_shown_and_the_others_are_linked(copy, year, shown):
    ours = copy.measure("minilm", minilm(1.25))
    other = copy.root / "docs/figures/other/minilm.json"
    other.parent.mkdir()
    changes = minilm(7.5) | {"cpu": "Other", "date": f"{year}-01-01"}
    other.write_text(json.dumps(json.loads(ours.read_text()) | changes))
    copy.figures("--rewrite")
    page = copy.page("graphs.md")
    assert re.findall(r"^\| 1 \| (\S+) \|$", page, re.M) == [shown]
    assert all(f"({path.relative_to(copy.root / 'docs')})" in page for path in (ours, other))


def test_overheads_are_the_least_repetitions(copy):
    times = {"Overhead/add/Bare": [3, 2], "Overhead/add/Call": [50, 42, 60]}
    times |= {
        f"Graph/Compile/operators:{count}/reductions:{reduces}": [count * (1 + reduces)]
        for count in (20, 100, 1000)
        for reduces in (0, 1)
    }
    runs = [
        {"name": name, "run_type": "iteration", "real_time": time}
        | {"time_unit": "us" if name.startswith("Graph") else "ns"}
        for name in times
        for time in times[name]
    ]
    copy.measure("overheads", {"benchmarks": runs}, command="bench")
    assert "| add | `Call` | 40 |" in copy.page("calls.md")
    assert "| 1,000 | 1.00 ms | 2.00 ms |" in copy.page("graphs.md")


def test_no_trial_and_no_failure_changes_a_file(copy):
    path = copy.measure("minilm", minilm(1.25), JITKERN_CODE_BUDGET="0")
    assert "JITKERN_CODE_BUDGET" not in (copy.root / "environment").read_text()
    published = path.read_text()
    (copy.root / "minilm.json").write_text(json.dumps(minilm(9.0)))
    assert "unrecognized" in copy.figures("minilm", "--seconds=0.1").stderr
    assert "no benchmark 'bert'" in copy.figures("minilm", "bert").stderr
    (copy.root / "minilm.json").unlink()
    run = copy.figures("minilm")
    assert run.returncode == 1
    assert "unchanged: minilm" in run.stderr
    assert path.read_text() == published
