"""Stock llama.cpp with the plugin and without: speed, memory, loading and quality."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from .engine import BATCH, Engine, Settings

Json = dict[str, Any]

DECODED = 16
DECODING_TURNS = 3  # in each round
QUALITY_TOKENS = 2048


@dataclass(frozen=True)
class Case:
    settings: Settings
    variant: str = ""


def pair(label: str, ours: float, theirs: float) -> Json:
    print(f"  {label:<24} {ours:9.4g} {theirs:9.4g} {ours / theirs:6.2f}", flush=True)
    return {"jitkern": ours, "llama.cpp": theirs, "ratio": ours / theirs}


def read_tokens(engine: Engine, text: Path, count: int) -> list[int]:
    tokens = engine.call("tokenize", text.read_bytes())
    if len(tokens) < count:
        raise RuntimeError(f"{text} has {len(tokens)} tokens, but this needs {count}")
    return tokens[:count]


def race(case: Case, text: Path, rounds: int) -> Json:
    """The engines take turns, and each keeps its best."""
    settings = case.settings
    name = f"{settings.model.stem} {case.variant}".strip()
    print(f"{name}, on {settings.threads} thread(s)", flush=True)
    # A quantized cache needs flash attention.
    has_choice = settings.flash and settings.cache == "F16"
    contenders = [replace(settings, plugin=True), settings]
    contenders += [replace(settings, flash=False)] * has_choice
    with ExitStack() as stack:
        engines = [stack.enter_context(Engine(own)) for own in contenders]
        tokens = read_tokens(engines[0], text, BATCH * settings.sequences + DECODED)

        def best(label: str, turns: int, position: int, count: int, step: int) -> Json:
            rates = [
                [engine.call("rate", tokens, position, count, step) for engine in engines]
                for _ in range(turns)
            ]
            ours, *theirs = np.max(rates, axis=0)
            return pair(label, ours, max(theirs))

        row: Json = {"file": settings.model.stem, "variant": case.variant}
        row["threads"] = settings.threads
        row["prompt"] = best("prompt, tokens/s", rounds, 0, BATCH, BATCH)
        row["decoding"] = best("decoding, tokens/s", DECODING_TURNS * rounds, BATCH, DECODED, 1)
        alike = engines[:2]
        row["memory"] = pair("peak memory, MiB", *(engine.call("peak_mib") for engine in alike))
        loads = [[engine.call("seconds_to_load") for engine in alike] for _ in range(rounds)]
        row["loading"] = pair("loading, s", *np.min(loads, axis=0))
        row["ggml"] = engines[0].call("ggml_version")
        return row


def log_softmax(logits: np.ndarray) -> np.ndarray:
    logits = logits - logits.max(-1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(-1, keepdims=True))


def formats_of(model: Path) -> str:
    weights: Counter[str] = Counter()
    for tensor in gguf.GGUFReader(model).tensors:
        weights[tensor.tensor_type.name] += tensor.n_elements
    shares = {name: round(100 * count / weights.total()) for name, count in weights.most_common()}
    return ", ".join(f"{share}% {name}" for name, share in shares.items() if share > 0)


def divergences(floats: Path, models: list[Path], text: Path, threads: int) -> list[Json]:
    """The truth is llama.cpp's own result in float, which if anything favours it."""
    print(f"KL divergence from {floats.stem}", flush=True)
    settings = Settings(floats, threads, context=QUALITY_TOKENS)
    starts = range(0, QUALITY_TOKENS, BATCH)

    def predict(engine: Engine, at: int) -> np.ndarray:
        return log_softmax(engine.call("logits", tokens[at : at + BATCH], at))

    with Engine(replace(settings, flash=False)) as exact:
        tokens = read_tokens(exact, text, QUALITY_TOKENS)
        truths = [predict(exact, at) for at in starts]

    def divergence(model: Path, plugin: bool) -> float:
        total = 0.0
        with Engine(replace(settings, model=model, plugin=plugin)) as engine:
            for at, truth in zip(starts, truths, strict=True):
                guess = predict(engine, at)
                if guess.shape != truth.shape:
                    raise RuntimeError(f"{floats} has another vocabulary than {model}")
                total += float((np.exp(truth) * (truth - guess)).sum(dtype=np.float64))
        return total / QUALITY_TOKENS

    return [
        {
            "file": model.stem,
            "formats": formats_of(model),
            "divergence": pair(model.stem, divergence(model, True), divergence(model, False)),
        }
        for model in models
    ]
