"""The two ways to run the model: the C++ program on jitkern, and ONNX Runtime."""

import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_MODEL = "Xenova/all-MiniLM-L6-v2"


class Result(NamedTuple):
    embedding: np.ndarray  # the mean over the tokens, not normalised
    seconds: float


def export_tensors(folder: Path) -> None:
    """Writes a raw file for each tensor, with a layer's query, key and value as one."""
    tensors = load_file(hf_hub_download(MODEL, "model.safetensors"))
    for name in [name for name in tensors if ".query." in name]:
        parts = [tensors.pop(name.replace("query", part)) for part in ("query", "key", "value")]
        tensors[name.replace("query", "qkv")] = np.concatenate(parts)
    for name, tensor in tensors.items():
        tensor.tofile(folder / name)


class Jitkern:
    def __init__(self, program: Path, tensors: Path, threads: int) -> None:
        self.process = subprocess.Popen(
            [program, tensors, str(threads)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __call__(self, tokens: list[int]) -> Result:
        assert self.process.stdin and self.process.stdout
        print(*tokens, file=self.process.stdin, flush=True)
        numbers = np.array(self.process.stdout.readline().split(), dtype=float)
        if numbers.size == 0:
            raise SystemExit(f"The C++ program ended with status {self.process.wait()}.")
        return Result(numbers[1:], numbers[0])

    def close(self) -> None:
        self.process.communicate()


class OnnxRuntime:
    def __init__(self, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(
            hf_hub_download(ONNX_MODEL, "onnx/model.onnx"), options, ["CPUExecutionProvider"]
        )

    def __call__(self, tokens: list[int]) -> Result:
        ids = np.array([tokens], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        start = time.perf_counter()
        (states,) = self.session.run(None, inputs)
        seconds = time.perf_counter() - start
        return Result(states[0].mean(axis=0), seconds)
