"""Times ONNX models through the provider, beside ONNX Runtime's own kernels and OpenVINO."""

import argparse
import functools
import logging
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import openvino
from jitkern.onnxruntime import InferenceSession
from jitkern.onnxruntime.__main__ import race
from jitkern.onnxruntime._inputs import make_input
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

# A model of export_models.py, and the sizes that differ from make_input's.
ROWS: list[tuple[str, dict[str, int]]] = [
    ("minilm", {"sequence_length": 16}),
    ("minilm", {"sequence_length": 128}),
    ("minilm-int8", {"sequence_length": 16}),
    ("minilm-int8", {"sequence_length": 128}),
    ("minilm-dynamo", {}),
    ("bert", {"tokens": 128}),
    ("bert-4bit", {"tokens": 128}),
    ("gpt2", {"tokens": 128}),
    ("gpt2-cache", {"tokens": 1, "past": 128}),
    ("resnet18", {}),
    ("mobilenetv2", {}),
    ("whisper", {}),
    ("lstm", {"steps": 128, "batch": 1}),
    ("lstm", {"steps": 128, "batch": 16}),
    ("gru", {"steps": 128, "batch": 1}),
    ("piper", {"phonemes": 128}),
]
CREATE = """
import re, sys, time, onnxruntime, jitkern.onnxruntime as plugin
start = time.perf_counter()
(plugin if sys.argv[2] == "ours" else onnxruntime).InferenceSession(sys.argv[1])
seconds = time.perf_counter() - start
print(seconds, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def find(folder: Path, name: str) -> str:
    path = folder / f"{name}.onnx"
    if name.endswith("-4bit") and not path.exists():
        model = onnx.load(find(folder, name.removesuffix("-4bit")))
        quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True, accuracy_level=4)
        quantizer.process()
        quantizer.model.save_model_to_file(str(path))
    return str(path)


def creation(path: str, whose: str) -> tuple[float, float]:
    """The seconds that a session takes to create, and the peak memory in MB."""
    command = [sys.executable, "-c", CREATE, path, whose]
    runs = [subprocess.check_output(command, text=True).split() for _ in range(2)]
    return min(float(run[0]) for run in runs), min(float(run[1]) for run in runs) / 1000


def time_row(path: str, sizes: dict[str, int], threads: int, seconds: float) -> str:
    def options() -> Any:
        made = onnxruntime.SessionOptions()
        made.intra_op_num_threads, made.log_severity_level = threads, 3
        return made

    sessions = [InferenceSession(path, options()), onnxruntime.InferenceSession(path, options())]
    feed = {each.name: make_input(each, sizes, None) for each in sessions[1].get_inputs()}
    if "scales" in feed:  # Piper's noise is turned off, so that both say the same
        feed["scales"] = np.float32([0, 1, 0])
    runs: list[Any] = [functools.partial(session.run, None, feed) for session in sessions]
    ours, theirs = runs[0]()[0], runs[1]()[0]
    error = np.abs(ours - theirs).max() / np.abs(theirs).max()
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    model = openvino.Core().read_model(path)
    model.reshape({each.any_name: list(feed[each.any_name].shape) for each in model.inputs})
    request = openvino.compile_model(model, "CPU", settings).create_infer_request()
    runs.append(lambda: request.infer(feed, share_inputs=True, share_outputs=True))
    times = race(runs, seconds)
    milliseconds = " / ".join(f"{time * 1e3:.3g}" for time in times)
    return f"{milliseconds} | {min(times[1:]) / times[0]:.2f} |" + f" {error:.0e} |" * (threads - 1)


def main() -> None:
    parser = argparse.ArgumentParser("./dev models", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="for the models' names")
    parser.add_argument("--seconds", type=float, default=3, help="for each timing (default 3)")
    parser.add_argument("--folder", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    logging.disable(logging.INFO)
    print(
        f"Times are of jitkern / ONNX Runtime {onnxruntime.__version__} /"
        f" OpenVINO {openvino.__version__.partition('-')[0]}.\n\n"
        "| Model | One thread, ms | Ratio | Two threads, ms | Ratio | Difference |"
        " Creation, s | Peak memory, MB |\n" + "|---" * 8 + "|"
    )
    for name, sizes in ROWS:
        if not re.search(args.pattern, name):
            continue
        path = find(args.folder, name)
        label = ", ".join([name, *(f"{axis} {size}" for axis, size in sizes.items())])
        cells = [time_row(path, sizes, threads, args.seconds) for threads in (1, 2)]
        ours, theirs = creation(path, "ours"), creation(path, "theirs")
        costs = f"{ours[0]:.2f} / {theirs[0]:.2f} | {ours[1]:.0f} / {theirs[1]:.0f} |"
        print(f"| {label} |", *cells, costs, flush=True)


if __name__ == "__main__":
    main()
