"""Runs benchmarks into this CPU's files in docs/figures, and rewrites the manual from the files."""

import argparse
import sys
import time

from . import files, manual
from .benchmarks import BENCHMARKS, measure


def publish(name: str) -> bool:
    """A benchmark that fails leaves its file as it was."""
    start = time.monotonic()
    results = measure(BENCHMARKS[name])
    if results is None:
        return False
    path = files.save(name, BENCHMARKS[name].command, results)
    print(f"Wrote {path.relative_to(files.ROOT)} after {time.monotonic() - start:.0f} s")
    return True


def main() -> None:
    parser = argparse.ArgumentParser("./dev figures", description=__doc__)
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "names", nargs="*", default=[], help=f"of {', '.join(BENCHMARKS)}; by default all"
    )
    what.add_argument("--rewrite", action="store_true", help="only rewrite the manual")
    what.add_argument("--check", action="store_true", help="fail if the manual needs rewriting")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark {unknown[0]!r}; there are {', '.join(BENCHMARKS)}")
    if args.check:
        if differences := manual.differences():
            sys.exit(f"{differences}The manual differs from docs/figures: ./dev figures --rewrite")
        return
    names = [] if args.rewrite else args.names or BENCHMARKS
    failed = [name for name in names if not publish(name)]
    manual.rewrite()
    if failed:
        sys.exit(f"These failed, and their files are unchanged: {', '.join(failed)}")


if __name__ == "__main__":
    main()
