"""Small ONNX models, and sessions that cannot hide who ran them."""

import jitkern.onnxruntime as plugin
import numpy as np
import onnx
import onnxruntime


def parse(text, opset=21, **initializers):
    imports = f'["" : {opset}, "com.microsoft" : 1]'
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: {imports}> graph {text}")
    for name, array in initializers.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return model.SerializeToString()


def session(model, whole=True, threads=2, log_level=4):
    """If `whole`, the creation fails unless the provider takes every node."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = log_level, threads
    options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(whole)))
    return plugin.InferenceSession(model, options, enable_fallback=0)


def plain(model):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def assert_agrees(model, feed, tolerance=1e-5, **options):
    results = session(model, **options).run(None, feed)
    for ours, theirs in zip(results, plain(model).run(None, feed), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, strict=True)
