"""Draws the chart of a comparison's JSON, and rewrites the tables of a page."""

import argparse
import json
import math
import re
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

Json = dict[str, Any]
Cells = dict[str, str]  # a row of a table, by column

WIDTH, LEFT, RIGHT, TOP, PITCH = 760, 190, 70, 70, 26
STYLE = """<style>
text { font: 13px sans-serif; fill: #24292f } .note { font-size: 11px; fill: #57606a }
.bar { fill: #54aeff } .loss { fill: #ff8182 } circle { fill: #0a3069; opacity: .55 }
line { stroke: #d8dee4 } .even { stroke: #24292f }
</style>"""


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


def chart(run: Json) -> str:
    """A bar for each family that races peers, on a logarithmic axis."""
    families = against_peers(run)
    every = [0.9, 2.0, *(ratio for family in families for ratio in ratios(family))]
    low, high = min(every) / 1.05, max(every) * 1.05
    bottom = TOP + PITCH * len(families)

    def x(ratio: float) -> float:
        share = math.log(ratio / low) / math.log(high / low)
        return round(LEFT + share * (WIDTH - LEFT - RIGHT), 1)

    def text(at: float, y: float, words: str, more: str = "") -> str:
        return f'<text x="{at}" y="{y}" {more}>{escape(words)}</text>'

    legend = "Bars are geometric means, dots are single shapes."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 34}">',
        STYLE,
        '<rect width="100%" height="100%" rx="6" fill="white"/>',
        text(16, 26, "jitkern's speed over the fastest peer's", 'font-weight="bold"'),
        text(16, 45, f"{run['cpu']}, {isa(run)}. {legend}", 'class="note"'),
    ]
    for tick in (2.0**power for power in range(-8, 9) if low < 2.0**power < high):
        at, kind = x(tick), "even" if tick == 1 else "grid"
        parts += [
            f'<line class="{kind}" x1="{at}" x2="{at}" y1="{TOP - 6}" y2="{bottom}"/>',
            text(at, bottom + 18, f"{tick:.3g}x", 'class="note" text-anchor="middle"'),
        ]
    for index, family in enumerate(families):
        y, mean = TOP + PITCH * index, family["mean"]
        start, end = sorted((x(1), x(mean)))
        parts += [
            text(LEFT - 12, y + 14, family["title"], 'text-anchor="end"'),
            f'<rect class="{"bar" if mean >= 1 else "loss"}" x="{start}" y="{y}"'
            f' width="{end - start:.1f}" height="18"/>',
            *(f'<circle cx="{x(r)}" cy="{y + 9}" r="2.5"/>' for r in ratios(family)),
            text(WIDTH - 16, y + 14, f"{mean:.2f}x", 'text-anchor="end"'),
        ]
    return "\n".join([*parts, "</svg>\n"])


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
    parts = [f"`{command(run)}` on {run['cpu']}, {isa(run)}. Peers: {peers}.{skipped(run)}"]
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


def rewrite(page: Path, section: str, markdown: str) -> None:
    between = re.compile(rf"(?<=<!-- {section} -->\n).*(?=<!-- end of {section} -->)", re.DOTALL)
    text, count = between.subn(lambda _: markdown + "\n", page.read_text("utf-8"))
    if count == 0:
        raise SystemExit(f"{page} has no <!-- {section} --> section")
    page.write_text(text, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="the results of ./dev compare")
    parser.add_argument("--chart", type=Path, help="the SVG file to write")
    parser.add_argument("--page", type=Path, help="the Markdown file to update")
    parser.add_argument("--minilm", type=Path, help="the results of ./dev minilm, for the page")
    parser.add_argument(
        "--capped", type=Path, help="the results under JITKERN_MAX_ISA=avx2, for the page"
    )
    args = parser.parse_args()
    run = read_run(args.json)
    capped = read_run(args.capped) if args.capped else None
    if capped and (capped["cpu"] != run["cpu"] or capped["isa"] == run["isa"]):
        raise SystemExit(f"{args.capped} must be a run on the same CPU with another ISA")
    if args.chart:
        args.chart.write_text(chart(run), "utf-8")
    if args.page:
        rewrite(args.page, "results", results(run, capped))
    if args.page and args.minilm:
        rewrite(args.page, "minilm", minilm_results(json.loads(args.minilm.read_text("utf-8"))))
    print("Wrote", *(path for path in (args.chart, args.page) if path), "from", args.json)


if __name__ == "__main__":
    main()
