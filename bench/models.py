"""Times ONNX models through the provider, beside ONNX Runtime's own kernels and OpenVINO."""

import argparse
import functools
import itertools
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
from figures.report import Report, add_json_flag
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
    ("bert-4bit-default", {"tokens": 128}),
    ("bert-4bit-level4", {"tokens": 128}),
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
# MatMulNBits' accuracy_level, by the end of a model's name. Only 4 allows 8-bit activations.
ACCURACY_LEVELS = {"default": None, "level4": 4}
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
    source, _, level = name.partition("-4bit-")
    if level and not path.exists():
        model = onnx.load(find(folder, source))
        quantizer = MatMulNBitsQuantizer(
            model, block_size=32, is_symmetric=True, accuracy_level=ACCURACY_LEVELS[level]
        )
        quantizer.process()
        quantizer.model.save_model_to_file(str(path))
    return str(path)


def costs(path: str, feed: dict[str, Any], whose: str) -> tuple[float, int, int]:
    """In a new process: seconds to create a session; MB after its first run, and at the peak."""
    command = [sys.executable, "-c", FIRST_RUN, path, whose]
    runs = [subprocess.check_output(command, input=pickle.dumps(feed)).split() for _ in range(2)]
    seconds, resident, peak = (min(map(float, figures)) for figures in zip(*runs, strict=True))
    return seconds, round(resident), round(peak)


def cost_row(path: str, feed: dict[str, Any]) -> dict[str, Any]:
    keys = "creation s", "resident MB", "peak MB"
    row: dict[str, Any] = {}
    pairs = zip(costs(path, feed, "ours"), costs(path, feed, "theirs"), strict=True)
    for key, (ours, theirs) in zip(keys, pairs, strict=True):
        row |= {key: ours, f"host's {key}": theirs}
    return row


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


def time_row(path: str, feed: dict[str, Any], threads: int, seconds: float) -> dict[str, Any]:
    def options() -> Any:
        made = onnxruntime.SessionOptions()
        made.intra_op_num_threads, made.log_severity_level = threads, 3
        return made

    sessions = [InferenceSession(path, options()), onnxruntime.InferenceSession(path, options())]
    runs: list[Any] = [functools.partial(session.run, None, feed) for session in sessions]
    ours, theirs = runs[0]()[0], runs[1]()[0]
    error = np.abs(ours - theirs).max() / np.abs(theirs).max()
    runs += openvino_runs(path, feed, threads)
    times = [time * 1e3 for time in race(runs, seconds)]
    return {
        "threads": threads,
        **dict(itertools.zip_longest(("jitkern ms", "ONNX Runtime ms", "OpenVINO ms"), times)),
        "ratio": min(times[1:]) / times[0],
        "difference": float(error),
    }


def main() -> None:
    parser = argparse.ArgumentParser("./dev models", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="for the models' names")
    parser.add_argument("--seconds", type=float, default=3, help="for each timing (default 3)")
    parser.add_argument("--folder", type=Path, required=True, help=argparse.SUPPRESS)
    add_json_flag(parser)
    args = parser.parse_args()
    logging.disable(logging.INFO)
    onnxruntime.set_default_logger_severity(3)
    models = {}
    for name, sizes in ROWS:
        if re.search(args.pattern, name):
            label = ", ".join([name, *(f"{axis} {size}" for axis, size in sizes.items())])
            path = find(args.folder, name)
            models[label] = path, make_feed(path, sizes)
    if not models:
        parser.error(f"no model matches {args.pattern!r}")
    versions = {
        "ONNX Runtime": onnxruntime.__version__,
        "OpenVINO": openvino.__version__.partition("-")[0],
    }
    report = Report(versions, name_width=max(map(len, models)))
    for label, (path, feed) in models.items():
        for threads in (1, 2):
            report.add({"model": label} | time_row(path, feed, threads, args.seconds))
    for label, (path, feed) in models.items():
        report.add({"model": label} | cost_row(path, feed), "costs")
    report.write(args.json)


if __name__ == "__main__":
    main()
