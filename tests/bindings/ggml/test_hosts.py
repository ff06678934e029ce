"""enable(), and the hosts that the plugin declines."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from ggml_host import PREFIX
from jitkern.llama_cpp import get_library_path

# llama-cpp-python takes too long to build here. This is what enable() uses of it.
STAND_IN = f"""
import ctypes, sys, types
import ggml_host, jitkern.llama_cpp
host = ctypes.CDLL({str(PREFIX / "lib/libllama.so")!r})
sys.modules["llama_cpp.llama_cpp"] = types.SimpleNamespace(_lib=host)
ggml_host.start(plugin=False)
"""
ENABLE = """
try:
    jitkern.llama_cpp.enable()
    jitkern.llama_cpp.enable()
except RuntimeError as error:
    print(error)
name = ggml_host.ggml("backend_buft_name", ggml_host.type_for_weights(), returns=ctypes.c_char_p)
print("weights go to", name.decode())
"""
# Each replaces a function of the host with one that a later version might have.
CHANGES = {
    "ggml 1.1.0, and the plugin knows only": 'const char* ggml_version() { return "1.1.0"; }',
    "layout of a tensor": "long ggml_tensor_overhead() { return 376; }",
    "layout of a buffer type": "void ggml_backend_buft_get_alignment(void (**t)()) { t[4](); }",
    "layout of a buffer\n": "void ggml_backend_buffer_clear(void (**b)()) { b[10](); }",
    "layout of flash attention": "void ggml_flash_attn_ext_add_sinks(void* a, void* b) {}",
    "layout of its operators": 'const char* ggml_op_name() { return "NEW"; }',
    "layout of its threads' parameters": "int ggml_backend_graph_compute() { return 0; }",
}


def python(program, *preloaded, **variables):
    variables |= {"LD_LIBRARY_PATH": str(PREFIX / "lib"), "LD_PRELOAD": " ".join(preloaded)}
    return subprocess.run(
        [sys.executable, "-c", STAND_IN + program],
        env=os.environ | variables,
        cwd=Path(__file__).parent,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout


def test_enable():
    assert python(ENABLE) == "weights go to CPU_JITKERN\n"


def test_ggml_backend_path():
    program = "ggml_host.type_for_weights()" + ENABLE
    assert python(program, GGML_BACKEND_PATH=get_library_path()) == "weights go to CPU_JITKERN\n"


def test_a_second_copy_of_the_plugin_stands_back(tmp_path):
    copy = tmp_path / "libcopy.so"
    copy.write_bytes(Path(get_library_path()).read_bytes())
    assert python(ENABLE, GGML_BACKEND_PATH=str(copy)) == "weights go to CPU_JITKERN\n"


def test_enable_after_a_model_raises():
    output = python("ggml_host.type_for_weights()" + ENABLE)
    assert output.endswith("a model has been loaded already\nweights go to CPU\n")


@pytest.mark.parametrize("reason", CHANGES)
def test_an_unknown_host_is_declined(tmp_path, reason):
    change = tmp_path / "libchange.so"
    compiler = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", change]
    subprocess.run(compiler, input=CHANGES[reason], text=True, check=True)
    output = python(ENABLE, get_library_path(), str(change))
    assert reason in output
    assert output.endswith("weights go to CPU\n")


def test_it_links_nothing_of_ggml_and_exports_three_names():
    def words(*command):
        return subprocess.check_output([*command, get_library_path()], text=True)

    assert "ggml" not in words("nm", "--dynamic", "--undefined-only")
    assert len(words("nm", "--dynamic", "--defined-only").splitlines()) == 3
