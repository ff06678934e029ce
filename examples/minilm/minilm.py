"""Embeds sentences with all-MiniLM-L6-v2 on jitkern, and checks it against ONNX Runtime."""

import argparse
import json
import math
import os
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import onnxruntime
from engines import MODEL, Jitkern, OnnxRuntime, export_tensors
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

SENTENCES = [
    "The cat is asleep on the sofa.",
    "A kitten naps on the couch.",
    "The compiler unrolls the inner loop.",
    "Loop unrolling is an optimisation that code generators apply.",
]
MOST_TOKENS = 256  # where the model's authors cut a sentence
TOLERANCE = 1e-4
TIMED_LENGTHS = (16, 128)
RUNS_A_TURN = 5


def tokenize(sentences: list[str]) -> list[list[int]]:
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    encoded = [tokenizer.encode(text, padding=None, truncation=None).ids for text in sentences]
    for number, tokens in enumerate(encoded, 1):
        if len(tokens) > MOST_TOKENS:
            print(f"Sentence {number} is cut from {len(tokens)} tokens to {MOST_TOKENS}.")
            del tokens[MOST_TOKENS - 1 : -1]
    return encoded


def difference(ours: Jitkern, theirs: OnnxRuntime, tokens: list[int]) -> float:
    worst = float(np.abs(ours(tokens).embedding - theirs(tokens).embedding).max())
    if not worst <= TOLERANCE:
        raise SystemExit(f"jitkern and ONNX Runtime differ by {worst:.1e} on {len(tokens)} tokens.")
    return worst


def print_similarities(sentences: list[str], embeddings: np.ndarray) -> None:
    unit = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    print("Cosine similarities\n   ", *(f"{i + 1:5}" for i in range(len(sentences))))
    for i, row in enumerate(unit @ unit.T):
        print(f"{i + 1:3}", *(f"{value:5.2f}" for value in row), "", sentences[i])


def race(ours: Jitkern, theirs: OnnxRuntime, tokens: list[int], seconds: float) -> list[float]:
    """Each engine's best time, over turns that they take alternately."""
    engines: list[Jitkern | OnnxRuntime] = [ours, theirs]
    best = [math.inf, math.inf]
    end = time.monotonic() + seconds
    while math.inf in best or time.monotonic() < end:
        for i, engine in enumerate(engines):
            best[i] = min(best[i], *(engine(tokens).seconds for _ in range(RUNS_A_TURN)))
            time.sleep(0.05)  # until its threads have stopped spinning
    return best


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./dev minilm", description=__doc__)
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    parser.add_argument("--seconds", type=float, default=2, help="for each timing (default 2)")
    parser.add_argument("--json", type=Path, help="write the timings here")
    parser.add_argument("--program", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_intermixed_args()


def run(args: argparse.Namespace, tensors: Path) -> None:
    encoded = tokenize(args.sentences)
    timings = []
    for threads in (1, 2)[: len(os.sched_getaffinity(0))]:
        with closing(Jitkern(args.program, tensors, threads)) as ours:
            theirs = OnnxRuntime(threads)
            worst = max(difference(ours, theirs, tokens) for tokens in encoded)
            if threads == 1:
                print_similarities(args.sentences, np.array([ours(t).embedding for t in encoded]))
                print(f"\nWithin {worst:.1e} of ONNX Runtime {onnxruntime.__version__}.\n")
                print("threads  tokens    jitkern  ONNX Runtime  ratio  difference")
            for length in TIMED_LENGTHS:
                tokens = (encoded[0] * length)[:length]
                worst = difference(ours, theirs, tokens)
                our_time, their_time = race(ours, theirs, tokens, args.seconds)
                print(
                    f"{threads:7} {length:7} {our_time * 1e3:7.2f} ms {their_time * 1e3:10.2f} ms"
                    f" {their_time / our_time:6.2f} {worst:11.1e}",
                    flush=True,
                )
                times = {"jitkern ms": our_time * 1e3, "ONNX Runtime ms": their_time * 1e3}
                timings.append(
                    {"threads": threads, "tokens": length, **times, "ratio": their_time / our_time}
                )
    if args.json:
        versions = {"ONNX Runtime": onnxruntime.__version__}
        args.json.write_text(json.dumps({"versions": versions, "rows": timings}))


def main() -> None:
    args = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        export_tensors(Path(folder))
        run(args, Path(folder))


if __name__ == "__main__":
    main()
