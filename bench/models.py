"""Times ONNX models through the provider, beside ONNX Runtime, OpenVINO and ncnn."""

import argparse
import functools
import importlib.metadata
import json
import logging
import pickle
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import ncnn
import numpy as np
import onnx
import onnxruntime
import openvino
from figures.report import Report, add_json_flag
from jitkern.onnxruntime import InferenceSession
from jitkern.onnxruntime.__main__ import race
from jitkern.onnxruntime._inputs import configured_sizes, make_input
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer


class Case(NamedTuple):
    name: str  # of a model of export_models.py
    sizes: dict[str, int] = {}  # noqa: RUF012  # where they differ from make_input's
    options: dict[str, Any] = {}  # noqa: RUF012
    is_padded: bool = False

    @property
    def label(self) -> str:
        words = [f"{name} {value}" for name, value in (self.sizes | self.options).items()]
        return ", ".join(
            [self.name.removesuffix("/model"), *words, *["half padding"] * self.is_padded]
        )


CASES = [
    Case("minilm", {"sequence_length": 16}),
    Case("minilm", {"sequence_length": 128}),
    Case("minilm", {"sequence_length": 128}, {"precision": "int8"}),
    Case("minilm", {"batch_size": 16}, {"padding": "skip"}, is_padded=True),
    Case("reranker", {"batch": 16}, is_padded=True),
    Case("minilm-int8", {"sequence_length": 16}),
    Case("minilm-int8", {"sequence_length": 128}),
    Case("minilm-full-range", {"sequence_length": 128}),
    Case("minilm-dynamo"),
    Case("bert", {"tokens": 128}),
    Case("bert-4bit-default", {"tokens": 128}),
    Case("bert-4bit-default", {"tokens": 128}, {"precision": "int8"}),
    Case("bert-4bit-level4", {"tokens": 128}),
    Case("gpt2", {"tokens": 128}),
    Case("gpt2-cache", {"tokens": 1, "past": 128}),
    Case("smollm2-genai/model", {"sequence_length": 1, "past_sequence_length": 512}),
    Case("resnet18"),
    Case("unet"),
    Case("mobilenetv2"),
    Case("whisper"),
    Case("whisper-decoder", {"decoder_sequence_length": 1, "past_decoder_sequence_length": 32}),
    Case("lstm", {"steps": 128, "batch": 1}),
    Case("lstm", {"steps": 128, "batch": 16}),
    Case("gru", {"steps": 128, "batch": 1}),
    Case("piper", {"phonemes": 128}),
]
# MatMulNBits' accuracy_level, by the end of a model's name. Only 4 allows 8-bit activations.
ACCURACY_LEVELS = {"default": None, "level4": 4}
# Whisper's decoder sees all that its encoder gives.
OTHER_SIZES = {"encoder_sequence_length / 2": 1500, "encoder_sequence_length_out": 1500}
FIRST_RUN = """
import json, pickle, re, sys, time, onnxruntime, jitkern.onnxruntime as plugin
feed, start = pickle.load(sys.stdin.buffer), time.perf_counter()
module = plugin if sys.argv[2] == "ours" else onnxruntime
session = module.InferenceSession(sys.argv[1], **json.loads(sys.argv[3]))
seconds = time.perf_counter() - start
session.run(None, feed)
status = open("/proc/self/status").read()
kilobytes = [int(re.search(name + r":\\s*(\\d+)", status)[1]) for name in ("VmRSS", "VmHWM")]
print(seconds, *(size / 1000 for size in kilobytes))
"""


def find(folder: Path, name: str) -> str:
    path = folder / f"{name}.onnx"
    if name.endswith("-full-range") and not path.exists():
        quantize_dynamic(find(folder, name.removesuffix("-full-range")), path)
    source, _, level = name.partition("-4bit-")
    if level and not path.exists():
        model = onnx.load(find(folder, source))
        quantizer = MatMulNBitsQuantizer(
            model, block_size=32, is_symmetric=True, accuracy_level=ACCURACY_LEVELS[level]
        )
        quantizer.process()
        quantizer.model.save_model_to_file(str(path))
    return str(path)


def costs(path: str, feed: dict[str, Any], whose: str, **options: Any) -> tuple[float, int, int]:
    """In a new process: seconds to create a session; MB after its first run, and at the peak."""
    command = [sys.executable, "-c", FIRST_RUN, path, whose, json.dumps(options)]
    runs = [subprocess.check_output(command, input=pickle.dumps(feed)).split() for _ in range(2)]
    seconds, resident, peak = (min(map(float, figures)) for figures in zip(*runs, strict=True))
    return seconds, round(resident), round(peak)


def cost_row(case: Case, path: str, feed: dict[str, Any]) -> dict[str, Any]:
    keys = "creation s", "resident MB", "peak MB"
    row: dict[str, Any] = {}
    pairs = zip(costs(path, feed, "ours", **case.options), costs(path, feed, "theirs"), strict=True)
    for key, (ours, theirs) in zip(keys, pairs, strict=True):
        row |= {key: ours, f"host's {key}": theirs}
    return row


def make_feed(case: Case, path: str) -> dict[str, Any]:
    inputs = onnxruntime.InferenceSession(path).get_inputs()
    sizes = OTHER_SIZES | configured_sizes(path) | case.sizes
    feed = {each.name: make_input(each, sizes, None, 0.5 * case.is_padded) for each in inputs}
    if "scales" in feed:  # Piper's noise is turned off, so that both say the same
        feed["scales"] = np.float32([0, 1, 0])
    return feed


def openvino_run(path: str, feed: dict[str, Any], threads: int) -> Any:
    """None for a model that it cannot run."""
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    try:
        model = openvino.Core().read_model(path)
        model.reshape({each.any_name: list(feed[each.any_name].shape) for each in model.inputs})
        request = openvino.compile_model(model, "CPU", settings).create_infer_request()
        request.infer(feed)
    except RuntimeError as error:
        print(f"OpenVINO cannot run {path}: {error}", file=sys.stderr)
        return None
    return lambda: request.infer(feed, share_inputs=True, share_outputs=True)


def ncnn_run(path: str, feed: dict[str, Any], threads: int, wanted: Any) -> Any:
    """None for a model that was not converted. It computes in float."""
    layers = Path(path).with_suffix(".ncnn.param")
    if not layers.exists():
        return None
    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.opt.use_bf16_storage = False
    net.load_param(str(layers))
    net.load_model(str(layers.with_suffix(".bin")))
    image = ncnn.Mat(feed["image"][0]).clone()

    def run() -> Any:
        with net.create_extractor() as extractor:
            extractor.input("in0", image)
            return extractor.extract("out0")[1]

    if (error := difference(np.array(run()), wanted[0])) > 1e-3:
        raise SystemExit(f"ncnn's result for {path} is off by {error:.0e}")
    return run


def difference(ours: Any, theirs: Any) -> float:
    return float(np.abs(ours - theirs).max() / np.abs(theirs).max())


def time_row(
    case: Case, path: str, feed: dict[str, Any], threads: int, seconds: float
) -> dict[str, Any]:
    def run_of(create: Any, **keywords: Any) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        return functools.partial(create(path, options, **keywords).run, None, feed)

    runs = {
        "jitkern": run_of(InferenceSession, **case.options),
        "ONNX Runtime": run_of(onnxruntime.InferenceSession),
    }
    ours, theirs = (run()[0] for run in runs.values())
    runs["OpenVINO"] = openvino_run(path, feed, threads)
    runs["ncnn"] = ncnn_run(path, feed, threads, theirs)
    if case.options.get("padding") == "skip":
        theirs = theirs * feed["attention_mask"][..., None]
    able = {name: run for name, run in runs.items() if run is not None}
    times = dict(zip(able, race(list(able.values()), seconds), strict=True))
    return {
        "threads": threads,
        **{f"{name} ms": times[name] * 1e3 if name in times else None for name in runs},
        "ratio": min(times[name] for name in times if name != "jitkern") / times["jitkern"],
        "difference": difference(ours, theirs),
    }


def main() -> None:
    parser = argparse.ArgumentParser("./dev models", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="for the models' names and sizes")
    parser.add_argument("--seconds", type=float, default=3, help="for each timing (default 3)")
    parser.add_argument("--folder", type=Path, required=True, help=argparse.SUPPRESS)
    add_json_flag(parser)
    args = parser.parse_args()
    logging.disable(logging.INFO)
    onnxruntime.set_default_logger_severity(3)
    models = []
    for case in CASES:
        if re.search(args.pattern, case.label):
            path = find(args.folder, case.name)
            models.append((case, path, make_feed(case, path)))
    if not models:
        parser.error(f"no model matches {args.pattern!r}")
    versions = {
        "ONNX Runtime": onnxruntime.__version__,
        "OpenVINO": openvino.__version__.partition("-")[0],
        "ncnn": importlib.metadata.version("ncnn"),
    }
    report = Report(versions, name_width=max(len(case.label) for case, _, _ in models))
    for case, path, feed in models:
        for threads in (1, 2):
            report.add({"model": case.label} | time_row(case, path, feed, threads, args.seconds))
    for case, path, feed in models:
        report.add({"model": case.label} | cost_row(case, path, feed), "costs")
    report.write(args.json)


if __name__ == "__main__":
    main()
