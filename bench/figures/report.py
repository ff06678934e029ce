"""How a benchmark in Python gives its results."""

import argparse
import json
from pathlib import Path

from .files import Json
from .text import cell


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results here too")


class Report:
    """Prints rows as they come, and collects them. A row's first value is its name."""

    def __init__(self, versions: dict[str, str], name_width: int) -> None:
        self.results: Json = {"versions": versions}
        self.name_width = name_width
        print(", ".join(f"{name} {version}" for name, version in versions.items()))

    def add(self, row: Json, table: str = "rows") -> None:
        if table not in self.results:
            print()
            self.print_line(row, [*row])
        self.results.setdefault(table, []).append(row)
        self.print_line(row, [*map(cell, row.values())])

    def print_line(self, row: Json, cells: list[str]) -> None:
        name, *others = (text.rjust(max(len(key), 7)) for key, text in zip(row, cells, strict=True))
        print(name.strip().ljust(self.name_width), *others, sep="  ", flush=True)

    def write(self, path: Path | None) -> None:
        if path:
            path.write_text(json.dumps(self.results), "utf-8")
