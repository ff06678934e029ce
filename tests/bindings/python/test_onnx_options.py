"""The provider, and its Python function, take every option that the host takes."""

import json

import jitkern.onnxruntime as plugin
import numpy as np
import onnxruntime
import pytest
from jitkern.onnxruntime.__main__ import main
from onnx_support import parse, plain, regions, session
from support import normal

CPU, AZURE, OURS = "CPUExecutionProvider", "AzureExecutionProvider", plugin.get_ep_name()


@pytest.fixture
def model():
    text = "(float[N,256] x) => (y) { h = MatMul(x, w) r = Relu(h) y = MatMul(r, u) }"
    return parse(text, w=normal(256, 256) / 16, u=normal(256, 256) / 16)


def recording():
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    return options


def assert_runs(own, model):
    feed = {"x": normal(3, 256)}
    np.testing.assert_allclose(own.run(None, feed)[0], plain(model).run(None, feed)[0], atol=1e-4)


@pytest.mark.parametrize("providers", [None, [AZURE]])
def test_an_initializer_of_the_options_replaces_the_files(model, providers):
    given = onnxruntime.OrtValue.ortvalue_from_numpy(np.zeros((256, 256), np.float32))
    options = recording()
    options.add_initializer("w", given)
    own = plugin.InferenceSession(model, options, providers)
    assert not own.run(None, {"x": normal(3, 256)})[0].any()
    assert regions(own) == [["Relu", "MatMul"]]


@pytest.mark.parametrize(
    ("arguments", "order"),
    [
        ([[CPU]], [OURS, CPU]),
        ([(CPU,), [{}]], [OURS, CPU]),
        ([[(AZURE, {}), CPU]], [AZURE, OURS, CPU]),
        ([[CPU, OURS]], [OURS, CPU]),
        ([[OURS, AZURE]], [OURS, AZURE, CPU]),
    ],
)
def test_providers_may_be_named(model, arguments, order):
    options = recording()
    for _ in range(2):
        own = plugin.InferenceSession(model, options, *arguments, enable_fallback=0)
        assert own.get_providers() == order and regions(own)


def test_the_registered_name_serves_a_plain_session(model):
    for _ in range(2):
        own = onnxruntime.InferenceSession(model, recording(), [plugin.register()])
        assert regions(own) == [["MatMul", "Relu", "MatMul"]]
    assert_runs(own, model)


def test_registering_fails_where_the_name_would_fall_back(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CPU])  # as 1.24 does
    with pytest.raises(RuntimeError, match="1.25 or later"):
        plugin.register()


def test_the_options_may_hold_a_provider(model):
    options = recording()
    options.add_provider_for_devices(
        [d for d in onnxruntime.get_ep_devices() if d.ep_name == CPU], {}
    )
    own = plugin.InferenceSession(model, options, enable_fallback=0)
    assert own.get_providers() == [OURS, CPU] and regions(own)


@pytest.mark.parametrize("name", ["optimized.onnx", "optimized.ort"])
def test_the_optimized_model_may_be_saved(model, tmp_path, name):
    options = recording()
    options.optimized_model_filepath = path = str(tmp_path / name)
    for _ in range(2):
        own = plugin.InferenceSession(model, options, enable_fallback=0)
        assert regions(own) and options.optimized_model_filepath == path
    assert_runs(plain(path), model)
    assert_runs(session(path, whole=False), model)


def test_a_compiled_model_is_the_hosts(model, tmp_path, capfd):
    (tmp_path / "m.onnx").write_bytes(model)
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("ep.context_enable", "1")
    assert_runs(session(tmp_path / "m.onnx", whole=False, log_level=2, options=options), model)
    assert "takes nothing, because its code cannot be stored" in capfd.readouterr().err

    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices(
        [d for d in onnxruntime.get_ep_devices() if d.ep_name == OURS], {}
    )
    assert_runs(session(onnxruntime.ModelCompiler(options, model).compile_to_bytes()), model)


def test_the_command_reads_a_genai_models_head_size(tmp_path, capsys):
    (tmp_path / "m.onnx").write_bytes(
        parse(
            """(float[batch_size,2,past_sequence_length,kv_cache_dim] past,
            float[batch_size,2,sequence_length,24] k, float[1,total_sequence_length,1] mask) => (y)
            { c = Concat<axis = 2>(past, k)  y = Mul(c, mask) }"""
        )
    )
    (tmp_path / "genai_config.json").write_text(
        json.dumps({"model": {"decoder": {"head_size": 24}}})
    )
    main([str(tmp_path / "m.onnx"), "--size", "sequence_length=1", "--seconds", "0"])
    assert "past [1, 2, 128, 24], k [1, 2, 1, 24], mask [1, 129, 1]" in capsys.readouterr().out
