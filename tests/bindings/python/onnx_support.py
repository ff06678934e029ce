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


def session(model, whole=True, threads=2, log_level=4, options=None, **keywords):
    """If `whole`, the creation fails unless the provider takes every node."""
    options = options or onnxruntime.SessionOptions()
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    options.log_severity_level, options.intra_op_num_threads = log_level, threads
    options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(whole)))
    return plugin.InferenceSession(model, options, enable_fallback=0, **keywords)


def regions(own):
    """The operators of each region that the provider took."""
    parts = own.get_provider_graph_assignment_info()
    return [
        [n.op_type for n in part.get_nodes()]
        for part in parts
        if part.ep_name == plugin.get_ep_name()
    ]


def is_whole(own):
    return all(
        part.ep_name == plugin.get_ep_name() for part in own.get_provider_graph_assignment_info()
    )


def plain(model):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def assert_agrees(model, feeds, tolerance=1e-5, **options):
    """On one feed, or on each of a list. Returns the provider's session."""
    own, host = session(model, **options), plain(model)
    for feed in feeds if isinstance(feeds, list) else [feeds]:
        for ours, theirs in zip(own.run(None, feed), host.run(None, feed), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, strict=True)
    return own
