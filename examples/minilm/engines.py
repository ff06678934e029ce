"""The two ways to run the model: the C++ program on jitkern, and ONNX Runtime."""

import os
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
LAYERS = 6


class Result(NamedTuple):
    embedding: np.ndarray  # the mean over the tokens, not normalised
    seconds: float


def export_tensors(folder: Path) -> None:
    """Writes raw floats under the names that model.cc reads, with a folder for each layer."""
    tensors = load_file(hf_hub_download(MODEL, "model.safetensors"))

    def write(name: str, *sources: str) -> None:
        for suffix, kind in (("w", "weight"), ("b", "bias")):
            joined = np.concatenate([tensors[f"{source}.{kind}"] for source in sources])
            np.ascontiguousarray(joined.T).tofile(folder / f"{name}_{suffix}")

    write("norm", "embeddings.LayerNorm")
    tensors["embeddings.token_type_embeddings.weight"][0].tofile(folder / "segment")
    tensors["embeddings.word_embeddings.weight"].tofile(folder / "words")
    tensors["embeddings.position_embeddings.weight"].tofile(folder / "positions")
    for i in range(LAYERS):
        layer = f"encoder.layer.{i}"
        (folder / str(i)).mkdir()
        write(f"{i}/qkv", *(f"{layer}.attention.self.{p}" for p in ("query", "key", "value")))
        write(f"{i}/mix", f"{layer}.attention.output.dense")
        write(f"{i}/mix_norm", f"{layer}.attention.output.LayerNorm")
        write(f"{i}/up", f"{layer}.intermediate.dense")
        write(f"{i}/down", f"{layer}.output.dense")
        write(f"{i}/norm", f"{layer}.output.LayerNorm")


class Jitkern:
    def __init__(self, program: Path, tensors: Path, threads: int) -> None:
        # By default a waiting thread spins for milliseconds, and on a busy machine it may do so
        # on the very core that the other one needs.
        environment = {"GOMP_SPINCOUNT": "10000", **os.environ}
        self.process = subprocess.Popen(
            [program, tensors, str(threads)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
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
