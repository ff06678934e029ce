"""Draws ratios of speed as an SVG chart."""

import math
import textwrap
from typing import NamedTuple
from xml.sax.saxutils import escape

WIDTH, LEFT, RIGHT, TOP, PITCH = 760, 250, 70, 82, 26
NOTE_LETTERS = 120  # in a line
STYLE = """<style>
text { font: 13px sans-serif; fill: #24292f } .note { font-size: 11px; fill: #57606a }
.bar { fill: #54aeff } .loss { fill: #ff8182 } circle { fill: #0a3069; opacity: .55 }
line { stroke: #d8dee4 } .even { stroke: #24292f }
</style>"""


class Bar(NamedTuple):
    mean: float
    ratios: list[float]


def chart(title: str, note: str, bars: dict[str, Bar]) -> str:
    every = [0.5, 2.0, *(ratio for bar in bars.values() for ratio in bar.ratios)]
    low, high = min(every) / 1.05, max(every) * 1.05
    bottom = TOP + PITCH * len(bars)

    def x(ratio: float) -> float:
        share = math.log(ratio / low) / math.log(high / low)
        return round(LEFT + share * (WIDTH - LEFT - RIGHT), 1)

    def text(at: float, y: float, words: str, more: str = "") -> str:
        return f'<text x="{at}" y="{y}" {more}>{escape(words)}</text>'

    legend = "Bars are geometric means, dots are single cases, and the axis is logarithmic."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 34}">',
        STYLE,
        '<rect width="100%" height="100%" rx="6" fill="white"/>',
        text(16, 26, title, 'font-weight="bold"'),
    ]
    for index, line in enumerate(textwrap.wrap(f"{note} {legend}", NOTE_LETTERS)):
        parts.append(text(16, 45 + 15 * index, line, 'class="note"'))
    for tick in (2.0**power for power in range(-8, 9) if low < 2.0**power < high):
        at, kind = x(tick), "even" if tick == 1 else "grid"
        parts += [
            f'<line class="{kind}" x1="{at}" x2="{at}" y1="{TOP - 6}" y2="{bottom}"/>',
            text(at, bottom + 18, f"{tick:.3g}x", 'class="note" text-anchor="middle"'),
        ]
    for index, (label, (mean, ratios)) in enumerate(bars.items()):
        y = TOP + PITCH * index
        start, end = sorted((x(1), x(mean)))
        parts += [
            text(LEFT - 12, y + 14, label, 'text-anchor="end"'),
            f'<rect class="{"bar" if mean >= 1 else "loss"}" x="{start}" y="{y}"'
            f' width="{end - start:.1f}" height="18"/>',
            *(f'<circle cx="{x(r)}" cy="{y + 9}" r="2.5"/>' for r in ratios),
            text(WIDTH - 16, y + 14, f"{mean:.2f}x", 'text-anchor="end"'),
        ]
    return "\n".join([*parts, "</svg>\n"])
