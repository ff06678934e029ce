"""`./dev test-llm` runs these, and names the program and SmolLM2's file."""

import json
import os
import subprocess
from pathlib import Path

import gguf
import numpy as np
import pytest
from gguf import GGMLQuantizationType as Format

PROGRAM = os.environ["LLM_PROGRAM"]
MODEL = os.environ["LLM_MODEL"]
WIDTH, HIDDEN, VOCABULARY, HEAD = 128, 160, 50, 32


def run(*arguments, **environment):
    return subprocess.run(
        [PROGRAM, *map(str, arguments)],
        capture_output=True,
        text=True,
        env={**os.environ, **environment},
    )


def write_model(
    path, *, architecture="llama", formats=(), tensors=(), keys=(), tied=True, hidden=HIDDEN
):
    """A random Llama of two layers. `formats` goes by the part of a tensor's name."""
    rng = np.random.default_rng(1)
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_block_count(2)
    writer.add_context_length(1024)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(hidden)
    writer.add_head_count(WIDTH // HEAD)
    writer.add_head_count_kv(2)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("no_vocab")
    writer.add_vocab_size(VOCABULARY)
    for key, value in dict(keys).items():
        (writer.add_string if isinstance(value, str) else writer.add_float32)(key, value)
    shapes = {"token_embd": (VOCABULARY, WIDTH), "output_norm": (WIDTH,)}
    if not tied:
        shapes["output"] = (VOCABULARY, WIDTH)
    layer = {
        "attn_norm": (WIDTH,),
        "attn_q": (WIDTH, WIDTH),
        "attn_k": (2 * HEAD, WIDTH),
        "attn_v": (2 * HEAD, WIDTH),
        "attn_output": (WIDTH, WIDTH),
        "ffn_norm": (WIDTH,),
        "ffn_gate": (HIDDEN, WIDTH),
        "ffn_up": (HIDDEN, WIDTH),
        "ffn_down": (WIDTH, HIDDEN),
    }
    shapes |= {f"blk.{i}.{part}": shape for i in range(2) for part, shape in layer.items()}
    for name, shape in shapes.items():
        values = rng.normal(1, 0.1, shape) if len(shape) == 1 else rng.normal(0, 0.12, shape)
        kind = dict(formats).get(name.split(".")[-1], Format.F32)
        data = gguf.quantize(values.astype(np.float32), kind)
        writer.add_tensor(f"{name}.weight", data, raw_dtype=kind)
    for name, values in dict(tensors).items():
        writer.add_tensor(name, np.float32(values))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


MIXED = {
    "token_embd": Format.Q8_0,
    "attn_q": Format.Q4_0,
    "attn_k": Format.Q4_0,
    "attn_v": Format.Q5_1,
    "attn_output": Format.BF16,
    "ffn_gate": Format.Q4_1,
    "ffn_up": Format.Q5_0,
    "ffn_down": Format.F16,
}


@pytest.mark.parametrize(
    ("options", "most"),
    [
        ({}, 1e-5),
        ({"tied": False}, 1e-5),
        ({"tensors": {"rope_freqs.weight": np.linspace(1, 8, HEAD // 2)}}, 1e-5),
        ({"keys": {"llama.rope.scaling.type": "linear", "llama.rope.scaling.factor": 4}}, 1e-5),
        ({"formats": MIXED}, 2e-3),  # each engine rounds its activations
    ],
)
def test_agrees_with_llama_cpp_and_neither_allocates_nor_generates(tmp_path, options, most):
    model = write_model(tmp_path / "model.gguf", **options)
    report = json.loads(subprocess.check_output([f"{PROGRAM}_check", model]))
    assert report["divergence"] < most
    assert report["allocations"] == report["generated"] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"architecture": "gpt2"}, "its architecture is gpt2"),
        ({"hidden": 96}, "is 160 x 128, but must be 96 x 128"),
        ({"tensors": {"blk.0.attn_q.bias": np.ones(WIDTH)}}, "blk.0.attn_q.bias is not part"),
        ({"keys": {"llama.rope.scaling.type": "yarn"}}, "scaling of type yarn"),
    ],
)
def test_names_what_it_cannot_run(tmp_path, options, message):
    result = run("--model", write_model(tmp_path / "model.gguf", **options), "Hello")
    assert result.returncode == 1
    assert message in result.stderr


def test_names_an_unknown_format(tmp_path):
    path = write_model(tmp_path / "model.gguf", formats={"attn_q": Format.F16})
    whole = path.read_bytes()
    # A tensor's name is followed by its rank, its two sizes and its format.
    at = whole.index(b"blk.0.attn_q.weight") + len("blk.0.attn_q.weight") + 4 + 16
    path.write_bytes(whole[:at] + bytes([Format.I16]) + whole[at + 1 :])
    assert 'attn_q.weight: "i16" is not a weight format' in run("--model", path, "Hello").stderr


@pytest.mark.parametrize(
    ("kept", "message"), [(2, "not a GGUF file"), (500, "truncated"), (-1000, "truncated")]
)
def test_names_a_truncated_file(tmp_path, kept, message):
    path = write_model(tmp_path / "model.gguf")
    path.write_bytes(path.read_bytes()[:kept])
    result = run("--model", path, "Hello")
    assert result.returncode == 1
    assert message in result.stderr


def test_names_a_missing_file():
    assert "No such file" in run("--model", Path("absent.gguf"), "Hello").stderr


def test_answers():
    assert "Paris" in run("--model", MODEL, "--tokens", 16, "The capital of France is").stdout


def test_gives_the_tokens_of_the_reference_tier_on_any_threads():
    question = ("--model", MODEL, "--raw", "--tokens", 8, "One, two, three, four,")
    expected = run(*question, JITKERN_MAX_ISA="scalar").stdout
    assert expected.startswith(" five, six")
    for threads in (1, 3):
        assert run(*question, "--threads", threads).stdout == expected
