"""jitkern as an execution provider for ONNX Runtime 1.24 and later.

session = jitkern.onnxruntime.InferenceSession("model.onnx")
"""

import os
import threading
from pathlib import Path
from typing import Any

__all__ = ["InferenceSession", "get_ep_name", "get_ep_names", "get_library_path"]

_NAME = "JitkernExecutionProvider"
_LIBRARY = Path(__file__).with_name("libjitkern_onnxruntime.so")
_registration = threading.Lock()

if not _LIBRARY.exists():
    raise ImportError(
        "jitkern was built without ONNX Runtime's headers, so it has no provider. Install them"
        " (conda-forge's onnxruntime-cpp 1.24 has them), put their prefix in CMAKE_PREFIX_PATH,"
        " and install jitkern again."
    )


def get_library_path() -> str:
    """The plugin, for `onnxruntime.register_execution_provider_library`."""
    return str(_LIBRARY)


def get_ep_name() -> str:
    return _NAME


def get_ep_names() -> list[str]:
    return [_NAME]


def _devices() -> list[Any]:
    import onnxruntime

    def find() -> list[Any]:
        return [device for device in onnxruntime.get_ep_devices() if device.ep_name == _NAME]

    with _registration:
        if not find():
            onnxruntime.register_execution_provider_library("jitkern", get_library_path())
    return find()[:1]


def InferenceSession(
    path_or_bytes: str | bytes | os.PathLike[str], sess_options: Any = None, **options: Any
) -> Any:
    """An `onnxruntime.InferenceSession` with jitkern first, and the CPU provider for the rest.

    The provider is added to `sess_options`, which may then serve further sessions.
    """
    import onnxruntime

    sess_options = sess_options or onnxruntime.SessionOptions()
    if not sess_options.has_providers():
        sess_options.add_provider_for_devices(_devices(), {})
    return onnxruntime.InferenceSession(path_or_bytes, sess_options, **options)
