"""Answers a prompt with llama.cpp and the plugin, or compares llama.cpp with and without it."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from jitkern.llama_cpp import get_library_path

from . import models

ROOT = Path(__file__).parents[2]
# This text never changes, and Debian has it.
TEXT = Path("/usr/share/common-licenses/GPL-3")
MIXES = {
    models.WIDE: ["Q4_K_M", "IQ4_XS", "Q3_K_M", "Q2_K"],
    models.GRANITE: ["Q4_K_M"],
    models.SMOLLM: ["Q4_0", "Q8_0"],
}
# Each names a mix of SmolLM2, and what differs from the usual settings.
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "with a Q8_0 cache": ("Q8_0", {"cache": "Q8_0"}),
    "with 4 sequences in one cache": ("Q4_0", {"sequences": 4}),
    "with flash attention off": ("Q4_0", {"flash": False}),
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def existing(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return Path(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./dev llm", description=__doc__)
    add = parser.add_argument
    add("prompt", nargs="*", help="what to ask")
    add("--model", type=existing, action="append", help="a GGUF file, in place of SmolLM2's")
    add("--threads", type=positive, action="append", help="all cores; with --compare, 1 and 2")
    add("--tokens", type=positive, default=128, help="the longest answer")
    add("--raw", action="store_true", help="continue the prompt, with no chat format")
    add("--compare", action="store_true", help="measure with the plugin and without")
    add("--float-model", type=existing, help="the model before it was quantized")
    add("--text", type=existing, default=TEXT, help="what the comparison reads")
    add("--rounds", type=positive, default=3, help="of each comparison")
    add("--json", type=Path, help="write its results here too")
    arguments = parser.parse_intermixed_args()
    if not arguments.compare and not arguments.prompt:
        parser.error("give a prompt, or --compare")
    if not arguments.compare and (arguments.float_model or arguments.json):
        parser.error("--float-model and --json need --compare")
    if arguments.float_model and not arguments.model:
        parser.error("--float-model needs a --model")
    return arguments


def install(peer: str) -> Path:
    command = [str(ROOT / "bench/compare/install.sh"), peer]
    return Path(subprocess.check_output(command, text=True).strip())


def tools() -> Path:
    return install("portable_llama") / "portable/bin"


def make(model: str, mix: str) -> Path:
    return models.make(model, mix, ROOT / "build/models", tools())


def answer(arguments: argparse.Namespace) -> int:
    model = arguments.model[-1] if arguments.model else make(models.SMOLLM, "Q8_0")
    prompt = " ".join(arguments.prompt)
    # The model's own context may be far longer than this answer needs.
    context = len(prompt.encode()) + arguments.tokens + 1024
    command = [tools() / "llama-completion", "--model", model, "--prompt", prompt, "--no-escape"]
    command += ["--predict", str(arguments.tokens), "--ctx-size", str(context), "--temp", "0"]
    command += ["--no-conversation"] if arguments.raw else ["--jinja", "--single-turn"]
    command += ["--no-display-prompt", "--simple-io"]
    if arguments.threads:
        command += ["--threads", str(arguments.threads[-1])]
    result = subprocess.run(
        command,
        env=os.environ | {"LD_PRELOAD": get_library_path()},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
    )
    for line in result.stderr.splitlines():
        if result.returncode != 0 or "jitkern: " in line or " eval time" in line:
            print(line, file=sys.stderr)
    return result.returncode


def compare(arguments: argparse.Namespace) -> int:
    native = install("llama") / "native"
    os.environ["LLAMA_CPP_LIB_PATH"] = str(native / "lib")
    sys.path.append(str(native / "python"))
    from .compare import Case, divergences, race
    from .engine import Settings

    threads = arguments.threads or [1, 2]
    families = [(arguments.float_model, arguments.model)]
    variants = []
    if not arguments.model:
        families = [
            (make(model, "F32"), [make(model, mix) for mix in mixes])
            for model, mixes in MIXES.items()
        ]
        variants = [
            Case(Settings(make(models.SMOLLM, mix), threads[0], **changes), variant)
            for variant, (mix, changes) in VARIANTS.items()
        ]
    cases = [Case(Settings(file, n)) for _, files in families for file in files for n in threads]
    print(f"{'jitkern':>36} {'llama.cpp':>9} {'ratio':>6}")
    rows = [race(case, arguments.text, arguments.rounds) for case in cases + variants]
    results: dict[str, Any] = {"rows": rows, "files": []}
    versions = [row.pop("ggml") for row in rows]
    results["versions"] = {"llama.cpp on ggml": versions[0]}
    for floats, files in families:
        if floats:
            results["files"] += divergences(floats, files, arguments.text, max(threads))
    if arguments.json:
        arguments.json.write_text(json.dumps(results) + "\n")
    return 0


def main() -> None:
    arguments = parse_arguments()
    try:
        sys.exit(compare(arguments) if arguments.compare else answer(arguments))
    except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
        sys.exit(f"llm: {error}")


if __name__ == "__main__":
    main()
