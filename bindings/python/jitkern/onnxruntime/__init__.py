"""jitkern as an execution provider for ONNX Runtime 1.24 and later.

session = jitkern.onnxruntime.InferenceSession("model.onnx")
"""

import os
import threading
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jitkern._options import compile_options

__all__ = ["InferenceSession", "get_ep_name", "get_ep_names", "get_library_path", "register"]

_NAME = "JitkernExecutionProvider"
_CPU = "CPUExecutionProvider"
_LIBRARY = Path(__file__).with_name("libjitkern_onnxruntime.so")
_HOST_KEYWORDS = {"disabled_optimizers", "enable_fallback", "read_config_from_model"}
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


def _load() -> None:
    import onnxruntime

    with _registration:
        if all(device.ep_name != _NAME for device in onnxruntime.get_ep_devices()):
            onnxruntime.register_execution_provider_library("jitkern", get_library_path())


def register() -> str:
    """Registers the provider, and returns its name for a list of `providers`.

    This is for libraries that make their own sessions. It needs ONNX Runtime 1.25.
    """
    import onnxruntime

    _load()
    if _NAME not in onnxruntime.get_available_providers():
        raise RuntimeError(
            f"ONNX Runtime {onnxruntime.__version__} cannot choose a plugin by name. Upgrade it to"
            " 1.25 or later, or use jitkern.onnxruntime.InferenceSession."
        )
    return _NAME


def _ahead_of_cpu(providers: Mapping[str, Any]) -> dict[str, Any]:
    """The providers and their options, with jitkern before the CPU provider."""
    names = list(providers)
    end = names.index(_CPU) if _CPU in names else len(names)
    if _NAME not in names[:end]:
        names.insert(end, _NAME)
    return {name: providers.get(name, {}) for name in names}


def _providers_of(session: Any) -> dict[str, Any]:
    return {name: session.get_provider_options().get(name, {}) for name in session.get_providers()}


def _by_names(model: Any, options: Any, providers: Mapping[str, Any], **keywords: Any) -> Any:
    """These replace any providers that the options hold."""
    import onnxruntime

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*already been configured with providers")
        return onnxruntime.InferenceSession(model, options, list(providers.items()), **keywords)


def _create(
    model: Any, options: Any, providers: Mapping[str, Any], own: dict[str, str], **keywords: Any
) -> Any:
    import onnxruntime

    knows_name = _NAME in onnxruntime.get_available_providers()
    if own and options.has_providers() and not knows_name:
        raise ValueError(f"before ONNX Runtime 1.25, {', '.join(own)} needs new session options")
    if options.has_providers() and not (providers and knows_name):
        # Only a session tells which providers the options hold.
        session = onnxruntime.InferenceSession(model, options, **keywords)
        providers = _providers_of(session)
        if list(_ahead_of_cpu(providers)) == list(providers) and not own:
            return session
        del session
    providers = _ahead_of_cpu(providers) | {_NAME: own}
    # As a device it logs at the session's level, and ONNX Runtime 1.24 knows no other way. But its
    # own options would then stay in the session's, for later sessions.
    devices_suffice = not (own or options.has_providers()) and set(providers) <= {_NAME, _CPU}
    if knows_name and not devices_suffice:
        return _by_names(model, options, providers, **keywords)
    devices = {device.ep_name: device for device in onnxruntime.get_ep_devices()}
    for name in providers:
        if name in devices and name != _CPU:
            options.add_provider_for_devices([devices[name]], providers[name])
    return onnxruntime.InferenceSession(model, options, **keywords)


def InferenceSession(
    path_or_bytes: str | bytes | os.PathLike[str],
    sess_options: Any = None,
    providers: Sequence[str | tuple[str, dict[Any, Any]]] | None = None,
    provider_options: Sequence[dict[Any, Any]] | None = None,
    **keywords: Any,
) -> Any:
    """An `onnxruntime.InferenceSession`, with jitkern just ahead of the CPU provider.

    The provider may be added to `sess_options`, which can then serve further sessions.

    Keywords, beside ONNX Runtime's own:
        precision: "int8" runs the products by weights on 8-bit integers.
        padding: "skip" gives zeros for the tokens that the attention mask hides, and skips them.
    """
    import onnxruntime
    from onnxruntime.capi.onnxruntime_inference_collection import check_and_normalize_provider_args

    _load()
    options = sess_options or onnxruntime.SessionOptions()
    available = [*onnxruntime.get_available_providers(), _NAME]
    names, settings = check_and_normalize_provider_args(providers, provider_options, available)
    given = dict(zip(names, settings, strict=True))
    own = {name: keywords.pop(name) for name in keywords.keys() - _HOST_KEYWORDS}
    own = {str(name).strip().lower(): str(v) for name, v in (given.get(_NAME, {}) | own).items()}
    compile_options(**own)  # ONNX Runtime would meet an error by falling back to its own kernels
    # Generated code cannot be saved, so a session without it writes that file.
    path, options.optimized_model_filepath = options.optimized_model_filepath, ""
    try:
        session = _create(path_or_bytes, options, given, own, **keywords)
    finally:
        options.optimized_model_filepath = path
    if path:
        others = {name: own for name, own in _providers_of(session).items() if name != _NAME}
        _by_names(path_or_bytes, options, others, **keywords)
    return session
