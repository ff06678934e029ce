"""Puts what a benchmark printed into its section of the manual, and redraws the models' chart."""

import argparse
import collections
import os
import re
import sys
from pathlib import Path

from chart import chart

DOCS = Path(__file__).parents[2] / "docs"


def section_pattern(section: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- {section} -->\n).*(?=<!-- end of {section} -->)", re.DOTALL)


def rewrite(page: Path, section: str, markdown: str) -> None:
    text, count = section_pattern(section).subn(lambda _: markdown + "\n", page.read_text("utf-8"))
    if count == 0:
        raise SystemExit(f"{page} has no <!-- {section} --> section")
    page.write_text(text, "utf-8")


def read(page: Path, section: str) -> str:
    return str(section_pattern(section).findall(page.read_text("utf-8"))[0])


def this_machine() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    is_wide = "avx512f" in fields["flags"] and os.environ.get("JITKERN_MAX_ISA") != "avx2"
    name = f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"
    return f"{name}, {'AVX-512' if is_wide else 'AVX2'}"


def model_chart(llm: str, models: str) -> str:
    """From the tables that ./dev llm --compare and ./dev models print."""
    bars = collections.defaultdict(list)
    for prompt, *decoding in re.findall(r"= ([\d.]+) \|.*?" * 3, llm):
        bars["SmolLM2, prompt"].append(float(prompt))
        bars["SmolLM2, decoding"] += map(float, decoding)
    for name, *both in re.findall(r"^\| ([^,|]+).*?" + r" \| ([\d.]+) \|.*?" * 2, models, re.M):
        bars[name.strip()] += map(float, both)
    title = "Speed over llama.cpp's (SmolLM2), and over the faster of ONNX Runtime and OpenVINO"
    return chart(title, "One thread and two. The manual's tables name the CPUs.", bars)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", help="of the manual, such as onnxruntime")
    parser.add_argument("section", help="such as models; its text is the standard input")
    args = parser.parse_args()
    rewrite(
        DOCS / f"{args.page}.md", args.section, f"On {this_machine()}. {sys.stdin.read().strip()}"
    )
    tables = read(DOCS / "llm.md", "llm"), read(DOCS / "onnxruntime.md", "models")
    (DOCS / "models.svg").write_text(model_chart(*tables), "utf-8")


if __name__ == "__main__":
    main()
