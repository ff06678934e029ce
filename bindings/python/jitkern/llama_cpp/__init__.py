"""jitkern as a plugin for llama-cpp-python, and for any other llama.cpp.

jitkern.llama_cpp.enable()  # before a model is loaded
llama = llama_cpp.Llama("model.gguf")
"""

import ctypes
import importlib
import os
from pathlib import Path

__all__ = ["enable", "get_library_path"]

_LIBRARY = Path(__file__).with_name("libggml-jitkern.so")

if not _LIBRARY.exists():
    raise ImportError(
        "jitkern was built without ggml's headers, so it has no plugin for llama.cpp. Install them"
        " (conda-forge's llama.cpp has them), put their prefix in CMAKE_PREFIX_PATH, and install"
        " jitkern again."
    )


def get_library_path() -> str:
    """The plugin, for LD_PRELOAD or GGML_BACKEND_PATH."""
    return str(_LIBRARY)


def enable() -> None:
    """Makes llama-cpp-python run its models on jitkern. Calling it again does nothing.

    Raises RuntimeError, and changes nothing, if a model has been loaded already, if the plugin does
    not know this version of ggml, or if it cannot generate code.
    """
    # A library's handle also finds the functions of those that it links.
    host = importlib.import_module("llama_cpp.llama_cpp")._lib
    host.llama_backend_init()
    load = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(("ggml_backend_load", host))
    plugin = ctypes.CDLL(get_library_path())
    plugin.jitkern_ggml_refusal.restype = ctypes.c_char_p
    if plugin.jitkern_ggml_refusal() is not None:
        load(os.fsencode(_LIBRARY))
    refusal = plugin.jitkern_ggml_refusal()
    if refusal is not None:
        raise RuntimeError(f"jitkern cannot speed up this llama.cpp: {refusal.decode()}")
