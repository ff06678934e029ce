"""Values and tables as text."""

from typing import Any

from .files import Json

LOWER_CASE = "jitkern", "numexpr", "torch"


def cell(value: Any) -> str:
    """A float gets three digits, and a missing value a dash."""
    if not isinstance(value, float):
        return "–" if value is None else str(value)
    if abs(value) >= 99.95 or value == 0:
        return f"{value:,.0f}"
    return f"{value:#.3g}" if abs(value) >= 1e-3 else f"{value:.0e}"


def ratio(value: float | None) -> str:
    return cell(None) if value is None else f"{value:.2f}"


def slashed(*values: Any) -> str:
    return " / ".join(map(cell, values))


def table(rows: list[Json]) -> str:
    """In Markdown. The rows' keys head the columns."""
    names = [key if key.startswith(LOWER_CASE) else key[0].upper() + key[1:] for key in rows[0]]
    lines = [names, ["---"] * len(names), *(map(cell, row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
