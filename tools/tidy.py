"""Runs clang-tidy on the units of a unity build.

Some checks and warnings look only at the main file, so a unit's files are pasted into one, where
the build includes them. They go in the opposite order, which shows up a file that compiles only
thanks to the one before it.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def files_of(unit: Path) -> list[Path]:
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name) for name in re.findall(r'#include "(.*)"', unit.read_text())]


def tidy(entry: dict[str, str], files: list[Path], pasted: Path) -> str:
    """Returns the complaints, if there are any, at their places in `files`."""
    lines = [
        (f"{file}:{number}", line)
        for file in reversed(files)
        for number, line in enumerate(file.read_text().splitlines(keepends=True), 1)
    ]
    pasted.write_text("".join(line for _, line in lines))
    flags = [word for word in shlex.split(entry["command"])[1:] if word != entry["file"]]
    flags += [f"-iquote{folder}" for folder in {file.parent for file in files}]
    result = subprocess.run(
        ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", pasted, "--", *flags],
        cwd=entry["directory"],
        capture_output=True,
        text=True,
    )
    if result.returncode == 0:
        return ""
    place = re.compile(rf"{re.escape(str(pasted))}:(\d+)")
    return place.sub(lambda found: lines[int(found[1]) - 1][0], result.stdout + result.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("pattern", help="take the files whose paths in the checkout start so")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()

    wanted = re.compile(f"{re.escape(str(ROOT))}/(?:{args.pattern})")
    folder = args.build.resolve() / "tidy"
    folder.mkdir(exist_ok=True)
    with ThreadPoolExecutor(args.jobs) as pool:
        runs: list[Future[str]] = []
        for entry in json.loads((args.build / "compile_commands.json").read_text()):
            files = [f for f in files_of(Path(entry["file"])) if wanted.match(str(f.resolve()))]
            if files:
                runs.append(
                    pool.submit(tidy, entry, files, folder / f"{len(runs)}{files[0].suffix}")
                )
    if not runs:
        sys.exit(f"No file of {args.build} matches {args.pattern}")
    sys.exit("".join(run.result() for run in runs) or 0)


if __name__ == "__main__":
    main()
