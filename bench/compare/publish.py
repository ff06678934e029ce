"""Draws the chart of a comparison's JSON, and rewrites the tables of a page."""

import argparse
import json
import math
import re
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

Json = dict[str, Any]

WIDTH, LEFT, RIGHT, TOP, PITCH = 760, 190, 70, 70, 26
STYLE = """<style>
text { font: 13px sans-serif; fill: #24292f } .note { font-size: 11px; fill: #57606a }
.bar { fill: #54aeff } .loss { fill: #ff8182 } circle { fill: #0a3069; opacity: .55 }
line { stroke: #d8dee4 } .even { stroke: #24292f }
</style>"""


def rated(run: Json) -> list[Json]:
    return [family for family in run["families"].values() if "mean" in family]


def ratios(family: Json) -> list[float]:
    return [row["ratio"] for row in family["rows"] if "ratio" in row]


def chart(run: Json) -> str:
    """A bar for each family that races peers, on a logarithmic axis."""
    families = [family for family in rated(run) if family["against_peers"]]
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
        text(16, 45, f"{run['cpu']}, {run['isa']}. {legend}", 'class="note"'),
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


def table(head: str, rows: list[list[str]]) -> str:
    names = head.split(", ")
    lines = [names, ["---"] * len(names), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def duration(seconds: float) -> str:
    unit, name = next(
        pair
        for pair in ((1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"), (1e-12, "ps"))
        if seconds >= pair[0]
    )
    return f"{seconds / unit:.4g} {name}"


def row_cells(row: Json) -> list[str]:
    def cell(key: str, pattern: str) -> str:
        return pattern.format(**row) if key in row else ""

    return [
        row["kernel"],
        row["shape"].replace("x", "×"),
        duration(row["seconds"]),
        cell("rival", "{rival}"),
        cell("ratio", "{ratio:.2f}"),
        cell("intrinsic_ratio", "{intrinsic_ratio:.2f}"),
        cell("limit", "{percent_of_limit:.0f}% of {limit}"),
    ]


def results(run: Json) -> str:
    """The Markdown for a run: its families, its losses, and every row."""
    peers = ", ".join(f"{name} {v}".strip() for name, v in run["peers"].items())
    skipped = "".join(f" {k}: {why}." for k, why in run.get("skipped", {}).items())
    command = f"./dev compare {run['arguments']}".strip()
    summary = [
        [
            f["title"],
            *(f"{f[k]:.2f}" for k in ("mean", "target", "lowest")),
            f["verdict"],
        ]
        for f in rated(run)
    ]
    losses = [
        f"- {family['title']}: "
        + ", ".join(f"{cells[0]} {cells[1]} to {cells[3]}" for cells in map(row_cells, lost))
        for family in rated(run)
        if family["against_peers"]
        and (lost := [row for row in family["rows"] if row.get("ratio", 1) < 0.995])
    ]
    head = "Kernel, Shape, jitkern, Fastest rival, Ratio, Intrinsic, Share of limit"
    parts = [
        f"`{command}` on {run['cpu']}, {run['isa']}. Peers: {peers}.{skipped}",
        table("Family, Mean ratio, Target, Lowest ratio, Verdict", summary),
        "### Where jitkern loses",
        "\n".join(losses) or "On no shape of this run.",
    ]
    for family in run["families"].values():
        parts += [
            f"### {family['title']}",
            table(head, [*map(row_cells, family["rows"])]),
        ]
    return "\n\n".join(parts)


def minilm_results(run: Json) -> str:
    rows = [
        [
            *(str(row[key]) for key in ("threads", "tokens")),
            *(duration(row[key]) for key in ("ours", "theirs")),
            f"{row['theirs'] / row['ours']:.2f}",
        ]
        for row in run["rows"]
    ]
    return table(f"Threads, Tokens, jitkern, ONNX Runtime {run['version']}, Ratio", rows)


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
    args = parser.parse_args()
    run = json.loads(args.json.read_text("utf-8"))
    if not run.get("families"):
        raise SystemExit(f"{args.json} holds no rows")
    if args.chart:
        args.chart.write_text(chart(run), "utf-8")
    if args.page:
        rewrite(args.page, "results", results(run))
    if args.page and args.minilm:
        rewrite(args.page, "minilm", minilm_results(json.loads(args.minilm.read_text("utf-8"))))
    print("Wrote", *(path for path in (args.chart, args.page) if path), "from", args.json)


if __name__ == "__main__":
    main()
