"""llama-cpp-python in a process of its own, since the plugin cannot be turned off again."""

import ctypes
import importlib
import multiprocessing
import re
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import llama_cpp as llama
import numpy as np

BATCH = 512
GGML_LOG_LEVEL_ERROR = 4


@dataclass(frozen=True)
class Settings:
    model: Path
    threads: int = 1
    plugin: bool = False
    flash: bool = True
    cache: str = "F16"
    sequences: int = 1
    context: int = 1024  # of each


@llama.llama_log_callback
def log_errors(level: int, text: bytes, _data: Any) -> None:
    if level == GGML_LOG_LEVEL_ERROR:
        print(text.decode(errors="replace"), end="", file=sys.stderr)


def resident_mib(field: str) -> float:
    match = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert match
    return int(match[1]) / 1024


class Session:
    """One model and one context. A process has only one."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        llama.llama_log_set(log_errors, None)
        llama.llama_backend_init()
        self.resident_before = resident_mib("VmRSS")
        if settings.plugin:
            importlib.import_module("jitkern.llama_cpp").enable()
        self.model = self.load()
        self.vocabulary = llama.llama_model_get_vocab(self.model)
        parameters = llama.llama_context_default_params()
        parameters.n_ctx = settings.context * settings.sequences
        parameters.n_batch = BATCH * settings.sequences
        parameters.n_seq_max = settings.sequences
        parameters.kv_unified = settings.sequences > 1
        parameters.n_threads = parameters.n_threads_batch = settings.threads
        parameters.flash_attn_type = int(settings.flash)
        parameters.type_k = parameters.type_v = getattr(llama, f"GGML_TYPE_{settings.cache}")
        self.context = llama.llama_init_from_model(self.model, parameters)
        if not self.context:
            raise RuntimeError(f"{settings.model}: llama.cpp cannot run it")
        self.batch = llama.llama_batch_init(parameters.n_batch, 0, 1)

    def load(self) -> Any:
        parameters = llama.llama_model_default_params()
        model = llama.llama_model_load_from_file(bytes(self.settings.model), parameters)
        if not model:
            raise RuntimeError(f"{self.settings.model}: llama.cpp cannot load it")
        return model

    def seconds_to_load(self) -> float:
        start = time.perf_counter()
        model = self.load()
        seconds = time.perf_counter() - start
        llama.llama_model_free(model)
        return seconds

    def peak_mib(self) -> float:
        return resident_mib("VmHWM") - self.resident_before

    def ggml_version(self) -> str:
        version = ctypes.CFUNCTYPE(ctypes.c_char_p)(("ggml_version", llama.llama_cpp._lib))
        return version().decode()

    def tokenize(self, text: bytes) -> list[int]:
        if llama.llama_vocab_type(self.vocabulary) == llama.LLAMA_VOCAB_TYPE_NONE:
            return list(text)
        tokens = (llama.llama_token * (len(text) + 2))()
        count = llama.llama_tokenize(
            self.vocabulary, text, len(text), tokens, len(tokens), True, False
        )
        return tokens[:count]

    def decode(self, rows: Sequence[Sequence[int]], position: int, all_logits: bool) -> float:
        """Reads a row of tokens into each sequence, and returns the seconds that took."""
        llama.llama_memory_seq_rm(llama.llama_get_memory(self.context), -1, position, -1)
        batch, at = self.batch, 0
        for sequence, row in enumerate(rows):
            for i, token in enumerate(row):
                batch.token[at], batch.pos[at] = token, position + i
                batch.n_seq_id[at], batch.seq_id[at][0] = 1, sequence
                batch.logits[at] = all_logits or i + 1 == len(row)
                at += 1
        batch.n_tokens = at
        start = time.perf_counter()
        if llama.llama_decode(self.context, batch) != 0:
            raise RuntimeError("llama.cpp failed to decode")
        return time.perf_counter() - start

    def rate(self, tokens: list[int], position: int, count: int, step: int) -> float:
        """Tokens a second. Each sequence has another part of the text."""
        starts = [BATCH * sequence for sequence in range(self.settings.sequences)]
        seconds = sum(
            self.decode([tokens[start + at :][:step] for start in starts], at, False)
            for at in range(position, position + count, step)
        )
        return count * len(starts) / seconds

    def logits(self, tokens: list[int], position: int) -> np.ndarray:
        self.decode([tokens], position, True)
        shape = len(tokens), llama.llama_vocab_n_tokens(self.vocabulary)
        return np.ctypeslib.as_array(llama.llama_get_logits(self.context), shape)


_sessions: list[Session] = []


def _open(settings: Settings) -> None:
    _sessions.append(Session(settings))


def _call(method: str, *arguments: Any) -> Any:
    return getattr(_sessions[0], method)(*arguments)


class Engine(ProcessPoolExecutor):
    """Calls the methods of a Session in another process."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(1, multiprocessing.get_context("spawn"))
        self.submit(_open, settings).result()

    def call(self, method: str, *arguments: Any) -> Any:
        return self.submit(_call, method, *arguments).result()
