"""Fills the manual's marked sections and draws its charts, or tells how they differ."""

import difflib
import re
from pathlib import Path

from .files import DOCS, ROOT, NotMeasured
from .sections import CHARTS, SECTIONS

START, END = "<!-- figures: {} -->\n", "<!-- end of figures -->"
SECTION = re.compile(START.format(r"(\S+)") + r"(?:(?!<!--).)*" + END, re.DOTALL)


def filled(section: re.Match[str]) -> str:
    name = section[1]
    try:
        text = SECTIONS[name]()
    except NotMeasured as benchmark:
        text = f"Not measured yet: `./dev figures {benchmark}` fills this in."
    return f"{START.format(name)}{text}\n{END}"


def wanted_files() -> dict[Path, str]:
    """A chart without figures has no text, and no file."""
    pages = {page: read(page) for page in (ROOT / "README.md", *sorted(DOCS.glob("*.md")))}
    marked = [name for text in pages.values() for name in SECTION.findall(text)]
    for name in sorted({*marked, *SECTIONS}):
        if name not in SECTIONS:
            raise SystemExit(f"The manual has a section {name!r}, but sections.py has none.")
        if marked.count(name) != 1:
            raise SystemExit(f"The manual must hold this once:\n{START.format(name)}{END}")
    wanted = {page: SECTION.sub(filled, text) for page, text in pages.items()}
    for name, draw in CHARTS.items():
        try:
            wanted[DOCS / name] = draw()
        except NotMeasured:
            wanted[DOCS / name] = ""
    return wanted


def read(path: Path) -> str:
    return path.read_text("utf-8") if path.exists() else ""


def differences() -> str:
    lines: list[str] = []
    for path, text in wanted_files().items():
        name = str(path.relative_to(ROOT))
        lines += difflib.unified_diff(
            read(path).splitlines(True), text.splitlines(True), name, name, n=0
        )
    return "".join(lines)


def rewrite() -> None:
    for path, text in wanted_files().items():
        if not text:
            path.unlink(missing_ok=True)
        elif text != read(path):
            path.write_text(text, "utf-8")
