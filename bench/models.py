"""Times ONNX models through the provider, beside ONNX Runtime's own kernels and OpenVINO."""

import argparse
import functools
import logging
import pickle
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
    ("whisper-decoder", {"decoder_sequence_length": 1, "past_decoder_sequence_length": 32}),
    ("lstm", {"steps": 128, "batch": 1}),
    ("lstm", {"steps": 128, "batch": 16}),
    ("gru", {"steps": 128, "batch": 1}),
    ("piper", {"phonemes": 128}),
]
# Whisper's decoder sees all that its encoder gives.
OTHER_SIZES = {"encoder_sequence_length / 2": 1500, "encoder_sequence_length_out": 1500}
FIRST_RUN = """
import pickle, re, sys, time, onnxruntime, jitkern.onnxruntime as plugin
feed, start = pickle.load(sys.stdin.buffer), time.perf_counter()
session = (plugin if sys.argv[2] == "ours" else onnxruntime).InferenceSession(sys.argv[1])
seconds = time.perf_counter() - start
session.run(None, feed)
status = open("/proc/self/status").read()
kilobytes = [int(re.search(name + r":\\s*(\\d+)", status)[1]) for name in ("VmRSS", "VmHWM")]
print(seconds, *(size / 1000 for size in kilobytes))
"""


def find(folder: Path, name: str) -> str:
    path = folder / f"{name}.onnx"
    if name.endswith("-4bit") and not path.exists():
        model = onnx.load(find(folder, name.removesuffix("-4bit")))
        quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True, accuracy_level=4)
        quantizer.process()
        quantizer.model.save_model_to_file(str(path))
    return str(path)


def costs(path: str, feed: dict[str, Any], whose: str) -> list[float]:
    """In a new process: seconds to create a session; MB after its first run, and at the peak."""
    command = [sys.executable, "-c", FIRST_RUN, path, whose]
    runs = [subprocess.check_output(command, input=pickle.dumps(feed)).split() for _ in range(2)]
    return [min(map(float, figures)) for figures in zip(*runs, strict=True)]


def make_feed(path: str, sizes: dict[str, int]) -> dict[str, Any]:
    inputs = onnxruntime.InferenceSession(path).get_inputs()
    feed = {each.name: make_input(each, OTHER_SIZES | sizes, None) for each in inputs}
    if "scales" in feed:  # Piper's noise is turned off, so that both say the same
        feed["scales"] = np.float32([0, 1, 0])
    return feed


def openvino_runs(path: str, feed: dict[str, Any], threads: int) -> list[Any]:
    """None for a model that it cannot compile."""
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    model = openvino.Core().read_model(path)
    model.reshape({each.any_name: list(feed[each.any_name].shape) for each in model.inputs})
    try:
        request = openvino.compile_model(model, "CPU", settings).create_infer_request()
    except RuntimeError as error:
        print(f"OpenVINO cannot compile {path}: {error}", file=sys.stderr)
        return []
    return [lambda: request.infer(feed, share_inputs=True, share_outputs=True)]


def time_row(path: str, feed: dict[str, Any], threads: int, seconds: float) -> str:
    def options() -> Any:
        made = onnxruntime.SessionOptions()
        made.intra_op_num_threads, made.log_severity_level = threads, 3
        return made

    sessions = [InferenceSession(path, options()), onnxruntime.InferenceSession(path, options())]
    runs: list[Any] = [functools.partial(session.run, None, feed) for session in sessions]
    ours, theirs = runs[0]()[0], runs[1]()[0]
    error = np.abs(ours - theirs).max() / np.abs(theirs).max()
    runs += openvino_runs(path, feed, threads)
    times = race(runs, seconds)
    milliseconds = " / ".join(f"{time * 1e3:.3g}" for time in times) + " / –" * (3 - len(times))
    return f"{milliseconds} | {min(times[1:]) / times[0]:.2f} |" + f" {error:.0e} |" * (threads - 1)


def main() -> None:
    parser = argparse.ArgumentParser("./dev models", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="for the models' names")
    parser.add_argument("--seconds", type=float, default=3, help="for each timing (default 3)")
    parser.add_argument("--folder", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    logging.disable(logging.INFO)
    onnxruntime.set_default_logger_severity(3)
    print(
        f"Times are of jitkern / ONNX Runtime {onnxruntime.__version__} /"
        f" OpenVINO {openvino.__version__.partition('-')[0]}.\n\n"
        "| Model | One thread, ms | Ratio | Two threads, ms | Ratio | Difference |"
        " Creation, s | Resident, MB | Peak, MB |\n" + "|---" * 9 + "|"
    )
    for name, sizes in ROWS:
        if not re.search(args.pattern, name):
            continue
        path = find(args.folder, name)
        label = ", ".join([name, *(f"{axis} {size}" for axis, size in sizes.items())])
        feed = make_feed(path, sizes)
        cells = [time_row(path, feed, threads, args.seconds) for threads in (1, 2)]
        pairs = zip(costs(path, feed, "ours"), costs(path, feed, "theirs"), (2, 0, 0), strict=True)
        cells += [f"{ours:.{digits}f} / {theirs:.{digits}f} |" for ours, theirs, digits in pairs]
        print(f"| {label} |", *cells, flush=True)


if __name__ == "__main__":
    main()
