"""llama.cpp's own programs, unchanged, with the plugin preloaded."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from ggml_host import PREFIX, Type, relative_error
from jitkern.llama_cpp import get_library_path
from llm import models
from tiny_models import write_lora, write_model

PRELOAD = {"LD_PRELOAD": get_library_path()}
TOOK = re.compile(r"^jitkern: took \d+ tensors of weights", re.MULTILINE)
TEXT = "The quick brown fox jumps over the lazy dog, and then over another one."
FOLDER = Path(__file__).parents[3] / "build/models"

pytestmark = pytest.mark.skipif(
    not (PREFIX / "bin/llama-server").exists(), reason="this llama.cpp has no programs"
)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")

    def make(architecture="llama", type=Type.F16):
        path = folder / f"{architecture}-{type.name}.gguf"
        if not path.exists():
            write_model(path, architecture, type)
        return path

    return make


def run(program, *arguments, environment=None):
    result = subprocess.run(
        [PREFIX / "bin" / program, *map(str, arguments)],
        env=os.environ | (environment or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    assert result.returncode == 0, result.stderr
    return result


class Server:
    """llama-server on loopback. Its log is there once it has stopped."""

    def __init__(self, model, *flags, environment=PRELOAD):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        command = [PREFIX / "bin/llama-server", "-m", model, "--port", self.port, *flags]
        self.process = subprocess.Popen(
            map(str, command),
            env=os.environ | environment,
            stderr=subprocess.PIPE,
            errors="replace",
        )
        self.reader = ThreadPoolExecutor(1).submit(self.process.stderr.read)

    def __enter__(self):
        while self.process.poll() is None:
            try:
                self.ask("health")
                return self
            except OSError:
                time.sleep(0.02)
        pytest.fail(self.reader.result())

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.log = self.reader.result()

    def ask(self, path, **body):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        data = json.dumps(body).encode() if body else None
        return json.load(direct.open(f"http://127.0.0.1:{self.port}/{path}", data, timeout=120))


def last_layer(model, *flags, environment=None):
    """Its values for every token, and the log."""
    flags += "--embeddings", "--pooling", "none"
    with Server(model, *flags, environment=environment or {}) as server:
        values = server.ask("embedding", content=TEXT)[0]["embedding"]
    return np.array(values).ravel(), server.log


def check_agreement(model, *flags, tolerance=0.004):
    got, log = last_layer(model, *flags, environment=PRELOAD)
    assert len(TOOK.findall(log)) == 1
    assert relative_error(got, last_layer(model, *flags)[0]) < tolerance
    return got


@pytest.mark.parametrize("flash", ["on", "off"])
@pytest.mark.parametrize("architecture", ["llama", "gemma2", "gpt-oss", "bert"])
def test_architectures(tiny, architecture, flash):
    check_agreement(tiny(architecture), "--flash-attn", flash)


def test_quantized_weights_and_cache(tiny):
    cache = "--cache-type-k q8_0 --cache-type-v q8_0".split()
    check_agreement(tiny("gpt-oss", Type.Q4_0), *cache, tolerance=0.05)


def test_ways_to_load_and_threads_change_no_bit(tiny, tmp_path):
    model = tiny(type=Type.Q8_0)
    right, _ = last_layer(model, "--threads", 1, environment=PRELOAD)
    run("llama-gguf-split", "--split-max-tensors", 7, model, tmp_path / "part")
    first_shard = min(tmp_path.iterdir())
    for file, *flags in (
        [model, "--no-mmap"],
        [model, "--mlock"],
        [model, "--threads", 3],
        [first_shard],
    ):
        got, log = last_layer(file, *flags, environment=PRELOAD)
        assert TOOK.search(log)
        np.testing.assert_array_equal(got, right)


def test_without_repacking_it_takes_attention_alone(tiny):
    got, log = last_layer(tiny(), "--no-repack", environment=PRELOAD)
    assert "jitkern: took attention and no weights" in log
    assert 0 < relative_error(got, last_layer(tiny(), "--no-repack")[0]) < 0.004


def test_lora(tiny, tmp_path):
    write_lora(tmp_path / "lora.gguf")
    adapted = check_agreement(tiny(), "--lora", tmp_path / "lora.gguf")
    assert relative_error(adapted, last_layer(tiny(), environment=PRELOAD)[0]) > 0.1


@pytest.mark.parametrize(
    ("variable", "value", "reason"),
    [
        ("JITKERN_CODE_BUDGET", "0", "JITKERN_CODE_BUDGET"),
        ("JITKERN_MAX_ISA", "scalar", "needs AVX2"),
    ],
)
def test_without_generated_code_nothing_changes(tiny, variable, value, reason):
    got, log = last_layer(tiny(), environment=PRELOAD | {variable: value})
    assert len(re.findall(f"jitkern: the plugin is off: .*{reason}", log)) == 1
    np.testing.assert_array_equal(got, last_layer(tiny())[0])


def test_decoding_generates_no_code(tiny, tmp_path):
    def kernels(tokens):
        folder = tmp_path / str(tokens)
        folder.mkdir()
        flags = ["-m", tiny(type=Type.Q4_0), "-p", "a", "-n", tokens, "-no-cnv", "--ignore-eos"]
        run("llama-completion", *flags, environment=PRELOAD | {"JITKERN_DUMP": str(folder)})
        return sorted(file.name for file in folder.iterdir())

    first = kernels(1)
    assert any("Attention" in name for name in first)
    assert kernels(300) == first


@pytest.fixture(scope="module")
def smollm():
    return models.make(models.SMOLLM, "Q8_0", FOLDER, PREFIX / "bin")


@pytest.mark.parametrize("flash", ["on", "off"])
def test_the_server_answers_four_requests_at_once(smollm, flash):
    capitals = {"France": "Paris", "Japan": "Tokyo", "Italy": "Rome", "Germany": "Berlin"}
    flags = ["--parallel", "4", "--kv-unified", "--ctx-size", "1024", "--flash-attn", flash]
    with Server(smollm, *flags) as server, ThreadPoolExecutor(4) as clients:

        def answer(country):
            turn = {"role": "user", "content": f"What is the capital of {country}?"}
            reply = server.ask("v1/chat/completions", messages=[turn], temperature=0, max_tokens=16)
            return reply["choices"][0]["message"]["content"]

        for text, capital in zip(clients.map(answer, capitals), capitals.values(), strict=True):
            assert capital in text
    assert TOOK.search(server.log)


def test_saved_state_and_context_shifts(smollm, tmp_path):
    flags = [
        "--parallel",
        "1",
        "--ctx-size",
        "256",
        "--context-shift",
        "--slot-save-path",
        tmp_path,
    ]
    counting = " ".join(f"{i}," for i in range(1, 60))
    with Server(smollm, *flags) as server:
        server.ask("completion", prompt=counting, n_predict=1, temperature=0)
        server.ask("slots/0?action=save", filename="state")
        server.ask("completion", prompt="Something else", n_predict=1)
        server.ask("slots/0?action=restore", filename="state")
        reply = server.ask("completion", prompt=counting, n_predict=60, temperature=0)
    assert TOOK.search(server.log)
    assert reply["timings"]["prompt_n"] == 1
    assert reply["tokens_evaluated"] + reply["tokens_predicted"] > 256
    assert reply["content"].startswith(" ".join(["", *(f"{i}," for i in range(60, 74))]))


def test_the_readmes_command(smollm):
    command = [sys.executable, "-m", "llm", "The capital of France is"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Paris" in result.stdout
    assert TOOK.search(result.stderr)
