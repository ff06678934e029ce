"""The provider, as ONNX Runtime's users meet it."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jitkern.onnxruntime as plugin
import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from jitkern.onnxruntime.__main__ import main
from onnx_support import assert_agrees, parse, plain, session
from support import normal

MINILM = "Xenova/all-MiniLM-L6-v2"


def sentences(batch, tokens):
    ids = np.random.default_rng(tokens).integers(1000, 9000, (batch, tokens))
    mask = np.ones_like(ids)
    mask[1:, tokens // 2 + 1 :] = 0
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


@pytest.fixture(scope="module")
def minilm():
    return hf_hub_download(MINILM, "onnx/model.onnx")


def test_minilm_is_taken_whole_and_serves_threads_at_once(minilm):
    ours, theirs = session(minilm), plain(minilm)
    feeds = [sentences(*shape) for shape in [(1, 1), (1, 16), (3, 21), (2, 130)] * 2]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda feed: ours.run(None, feed)[0], feeds))
    for feed, result in zip(feeds, results, strict=True):
        np.testing.assert_allclose(result, theirs.run(None, feed)[0], atol=3e-5)

    feeds[1]["input_ids"][0, 3] = 40000
    with pytest.raises(Exception, match="index 40000, at place 3, is outside the 30522 entries"):
        ours.run(None, feeds[1])


def test_quantized_minilm_is_as_near_to_float_as_the_hosts(minilm):
    quantized, feed = hf_hub_download(MINILM, "onnx/model_quantized.onnx"), sentences(2, 40)
    truth = plain(minilm).run(None, feed)[0]
    ours, theirs = (own(quantized).run(None, feed)[0] - truth for own in (session, plain))
    assert ours.std() < 1.1 * theirs.std()


def test_a_new_shape_generates_no_code(minilm):
    script = (
        "import sys, numpy as np, jitkern.onnxruntime as plugin\n"
        f"session = plugin.InferenceSession({minilm!r})\n"
        "print('created', file=sys.stderr, flush=True)\n"
        "for shape in (1, 5), (3, 70):\n"
        "    session.run(None, {i.name: np.ones(shape, int) for i in session.get_inputs()})"
    )
    log = python(script, JITKERN_VERBOSE="1")
    assert "Gemm" in log and log.endswith("created\n")


def python(script, **environment):
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_without_generated_code_it_takes_nothing_and_says_why():
    model = parse("(float[2] x) => (float[2] y) { y = Neg(x) }")
    script = f"import jitkern.onnxruntime as plugin; plugin.InferenceSession({model!r})"
    assert "takes nothing, because JITKERN_CODE_BUDGET" in python(script, JITKERN_CODE_BUDGET="0")


def test_sizes_broadcast_at_run_time():
    model = parse("(float[N] a, float[M] b) => (float[K] y) { y = Add(a, b) }")
    for n, m in (3, 1), (1, 3), (40, 40), (0, 1):
        assert_agrees(model, {"a": normal(n), "b": normal(m)})
    with pytest.raises(Exception, match="broadcast"):
        session(model).run(None, {"a": normal(2), "b": normal(3)})


def test_an_initializer_that_is_an_input_is_not_constant():
    model = parse("(float[2] x, float[2] w) => (float[2] y) { y = Mul(x, w) }", w=normal(2))
    assert_agrees(model, {"x": normal(2)})
    assert_agrees(model, {"x": normal(2), "w": normal(2)})


def test_branches_are_not_confused(capfd):
    branch = "b () => (float[1, 256] z) {{ p = MatMul(x, w) z = Mul(p, {}) }}"
    model = parse(
        "(float[1, 256] x, bool c) => (float[1, 256] y) { y = If(c) "
        f"<then_branch = {branch.format('two')}, else_branch = {branch.format('three')}> }}",
        w=np.eye(256, dtype=np.float32),
        two=np.float32(2),
        three=np.float32(3),
    )
    own = session(model, whole=False, log_level=1)
    assert capfd.readouterr().err.count("jitkern takes") == 2
    for choice, wanted in (True, 10), (False, 15):
        feed = {"x": np.full((1, 256), 5, np.float32), "c": np.array(choice)}
        assert (own.run(None, feed)[0] == wanted).all()


def test_regions_go_round_what_is_left(tmp_path, capsys):
    model = parse(
        "(float[N, 256] x) => (float[N, 256] y) { a = MatMul(x, w) b = Atan(a) c = Add(a, b)"
        " d = MatMul(c, w) e = Asinh(d) y = Relu(e) }",
        w=normal(256, 256) / 16,
    )
    assert_agrees(model, {"x": normal(3, 256)}, 1e-4, whole=False)
    (tmp_path / "m.onnx").write_bytes(model)
    main([str(tmp_path / "m.onnx"), "--size", "N = 5", "--value", "x=0.5", "--seconds", "0"])
    report = capsys.readouterr().out
    for part in "x [5, 256]", "3 of 6 nodes", "in 2 regions", "Relu x1: its region", "Speed-up":
        assert part in report
    assert "Atan x1, Asinh x1: jitkern lacks" in report or "Asinh x1, Atan x1: jitkern" in report
    with pytest.raises(SystemExit, match="no input z; it has x"):
        main([str(tmp_path / "m.onnx"), "--shape", "z=2x3"])


@pytest.mark.parametrize(("bits", "level", "tolerance"), [(4, 0, 1e-4), (8, 1, 1e-4), (4, 4, 0.2)])
def test_matmul_nbits(bits, level, tolerance):
    rng = np.random.default_rng(0)
    model = parse(
        "(float[B, M, 72] x) => (float[B, M, 20] y) { y = com.microsoft.MatMulNBits"
        f"<K = 72, N = 20, bits = {bits}, block_size = 32, accuracy_level = {level}>"
        "(x, w, s, z) }",
        w=rng.integers(0, 256, (20, 3, 4 * bits), np.uint8),
        s=normal(20, 3) / 2**bits,
        z=rng.integers(0, 256, (20, 2 if bits == 4 else 3), np.uint8),
    )
    assert_agrees(model, {"x": normal(2, 5, 72)}, tolerance)


def test_large_dequantized_weights_stay_with_the_host():
    model = parse(
        "(float[M, 256] x) => (y) { w = DequantizeLinear(q, s) y = MatMul(x, w) }",
        q=np.random.default_rng(0).integers(-128, 128, (256, 256), np.int8),
        s=normal(256) / 99,
    )
    assert_agrees(model, {"x": normal(3, 256)}, 0, whole=False)


def test_dequantized_weights():
    model = parse(
        "(float[M, 40] x) => (float[M, 20] y) { w = DequantizeLinear(q, s) y = MatMul(x, w) }",
        q=np.random.default_rng(0).integers(-128, 128, (40, 20), np.int8),
        s=normal(20) / 99,
    )
    x = normal(3, 40)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    exact = onnxruntime.InferenceSession(model, options).run(None, {"x": x})[0]
    np.testing.assert_allclose(session(model).run(None, {"x": x})[0], exact, atol=1e-4)


@pytest.mark.parametrize(
    "body",
    [
        "y = com.microsoft.Gelu(x)",
        "y = com.microsoft.BiasGelu(x, b)",
        "y = com.microsoft.FastGelu(x, b)",
        "y = com.microsoft.QuickGelu(x)",
        "y = SimplifiedLayerNormalization(x, b)",
        "y = com.microsoft.SkipLayerNormalization(x, x, b, b, b)",
        "y = com.microsoft.SkipSimplifiedLayerNormalization(x, x, b)",
    ],
)
def test_the_hosts_own_operators(body):
    model = parse(f"(float[B, T, 8] x) => (float[B, T, 8] y) {{ {body} }}", b=normal(8))
    assert_agrees(model, {"x": normal(2, 3, 8)})


def test_softmax_of_opset_11_takes_all_later_axes():
    model = parse("(float[B, 3, 4] x) => (float[B, 3, 4] y) { y = Softmax(x) }", opset=11)
    assert_agrees(model, {"x": normal(2, 3, 4)})


def test_a_cpp_program_loads_the_provider(tmp_path):
    weights = np.float32([[1, -2], [3, -4]])
    model = "(float[n, 2] x) => (float[n, 2] y) { h = MatMul(x, w) y = Abs(h) }"
    (tmp_path / "model.onnx").write_bytes(parse(model, w=weights))
    (host,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")
    program = Path(__file__).parents[3] / "build/release/examples/onnxruntime/run_model"
    command = [program, host, plugin.get_library_path(), tmp_path / "model.onnx"]
    assert subprocess.check_output(command, text=True).split() == ["4", "6"]


def test_tensors_whose_sizes_are_an_inputs():
    body = """s = Shape(x)  n = Gather(s, one)  r = Range(zero, n, one)  f = Cast<to = 1>(r)
        c = ConstantOfShape<value = float[1] {2.5}>(s)  h = Add(c, f)  y = Mul(h, x)"""
    model = parse(f"(float[B, T] x) => (float[B, T] y) {{ {body} }}", zero=0, one=1)
    assert_agrees(model, {"x": normal(3, 5)})
