"""Draws the charts of the comparisons, and rewrites the tables of the manual."""

import argparse
import json
from pathlib import Path
from typing import Any

from chart import chart
from manual import rewrite

Json = dict[str, Any]
Cells = dict[str, str]  # a row of a table, by column


def rated(run: Json) -> dict[str, Json]:
    """The families that have a rival. A time budget is a goal of the project, and no rival."""
    return {
        name: family
        for name, family in run["families"].items()
        if "mean" in family and family["against"] != "budget"
    }


def against_peers(run: Json) -> list[Json]:
    return [family for family in rated(run).values() if family["against"] == "peers"]


def isa(run: Json) -> str:
    return {"avx2": "AVX2", "avx512": "AVX-512"}[run["isa"]]


def ratios(family: Json) -> list[float]:
    return [row["ratio"] for row in family["rows"] if "ratio" in row]


def machine(run: Json) -> str:
    return f"{run['cpu']}, {isa(run)}"


def kernel_chart(run: Json) -> str:
    bars = {family["title"]: ratios(family) for family in against_peers(run)}
    return chart("jitkern's speed over the fastest peer's", f"{machine(run)}.", bars)


def table(rows: list[Cells]) -> str:
    """Leaves out a column that is empty in every row."""
    names = [name for name in rows[0] if any(row[name] for row in rows)]
    lines = [names, ["---"] * len(names), *([row[name] for name in names] for row in rows)]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def duration(seconds: float) -> str:
    unit, name = next(
        pair
        for pair in ((1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"), (1e-12, "ps"))
        if seconds >= pair[0]
    )
    return f"{seconds / unit:.4g} {name}"


def cell(values: Json, pattern: str) -> str:
    """Empty if a value that the pattern names is missing."""
    try:
        return pattern.format_map(values)
    except KeyError:
        return ""


def row_cells(row: Json, with_rival: bool) -> Cells:
    rivalry = row if with_rival else {}
    return {
        "Kernel": row["kernel"],
        "Shape": row["shape"].replace("x", "×"),
        "jitkern": duration(row["seconds"]),
        "Fastest rival": cell(rivalry, "{rival}"),
        "Ratio": cell(rivalry, "{ratio:.2f}"),
        "Intrinsic": cell(row, "{intrinsic_ratio:.2f}"),
        "Share of limit": cell(row, "{percent_of_limit:.0f}% of {limit}"),
    }


def command(run: Json) -> str:
    return f"./dev compare {run['arguments']}".strip()


def skipped(run: Json) -> str:
    return "".join(f" {name} is left out: {why}." for name, why in run.get("skipped", {}).items())


def summary(run: Json, capped: Json | None) -> str:
    """What was run, and each family's mean."""
    peers = ", ".join(f"{name} {version}".strip() for name, version in run["peers"].items())
    parts = [f"`{command(run)}` on {machine(run)}. Peers: {peers}.{skipped(run)}"]
    rows = {
        name: {
            "Family": family["title"],
            "Mean ratio": cell(family, "{mean:.2f}"),
            "Lowest ratio": cell(family, "{lowest:.2f}"),
        }
        for name, family in rated(run).items()
    }
    if capped:
        parts.append(
            f"The last column is `JITKERN_MAX_ISA={capped['isa']} {command(capped)}` on the same"
            f" CPU, which caps jitkern and its peers.{skipped(capped)}"
        )
        for name, row in rows.items():
            family = capped["families"].get(name, {})
            row[f"Mean ratio with {isa(capped)}"] = cell(family, "{mean:.2f}")
    if rows:
        parts.append(table([*rows.values()]))
    return "\n\n".join(parts)


def losses(run: Json) -> str:
    lines = [
        f"- {family['title']}: " + ", ".join(lost)
        for family in against_peers(run)
        if (
            lost := [
                f"{row['kernel']} {row['shape'].replace('x', '×')}".strip() + f" to {row['rival']}"
                for row in family["rows"]
                if row.get("ratio", 1) < 0.995
            ]
        )
    ]
    return "\n".join(lines) or "On no shape of this run."


def results(run: Json, capped: Json | None) -> str:
    """The Markdown for a run: its families, its losses, and every row."""
    parts = [summary(run, capped), "### Where jitkern loses", losses(run)]
    for name, family in run["families"].items():
        rows = [row_cells(row, name in rated(run)) for row in family["rows"]]
        parts += [f"### {family['title']}", table(rows)]
    return "\n\n".join(parts)


def minilm_results(run: Json) -> str:
    return table(
        [
            {
                "Threads": str(row["threads"]),
                "Tokens": str(row["tokens"]),
                "jitkern": duration(row["ours"]),
                f"ONNX Runtime {run['version']}": duration(row["theirs"]),
                "Ratio": f"{row['theirs'] / row['ours']:.2f}",
            }
            for row in run["rows"]
        ]
    )


def read_run(path: Path) -> Json:
    run: Json = json.loads(path.read_text("utf-8"))
    if not run.get("families"):
        raise SystemExit(f"{path} holds no rows")
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path, help="a folder with the results of ./dev compare")
    parser.add_argument("docs", type=Path, nargs="?", help="the manual, after ./dev figures")
    args = parser.parse_args()
    run = read_run(args.figures / "results.json")
    if not args.docs:
        (args.figures / "chart.svg").write_text(kernel_chart(run), "utf-8")
        return

    path = args.figures / "capped.json"
    capped = read_run(path) if path.exists() else None
    if capped and (capped["cpu"] != run["cpu"] or capped["isa"] == run["isa"]):
        raise SystemExit(f"{path} must be a run on the same CPU with another ISA")
    rewrite(args.docs / "performance.md", "results", results(run, capped))
    minilm = json.loads((args.figures / "minilm.json").read_text("utf-8"))
    rewrite(args.docs / "performance.md", "minilm", minilm_results(minilm))
    (args.docs / "performance.svg").write_text(kernel_chart(run), "utf-8")


if __name__ == "__main__":
    main()
