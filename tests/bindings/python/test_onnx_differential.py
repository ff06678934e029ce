"""Random models give the same results with the provider as without it.

`./dev python -k onnx_differential --cases=50000` is a long run.
`--seed=N --cases=1` replays one.
"""

import collections

import jitkern.onnxruntime as plugin
import numpy as np
import onnx
import onnxruntime
import random_onnx


def options(seed, optimizes=True):
    made = onnxruntime.SessionOptions()
    made.log_severity_level, made.intra_op_num_threads = 4, 1 + (seed % 16 == 0)
    if seed % 3 == 0 or not optimizes:
        made.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    made.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    return made


def assert_within(ours, theirs, value):
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), f"the type of {value.name}"
    if value.error:
        np.testing.assert_allclose(ours, theirs, 0, value.error, err_msg=value.name)
    else:
        np.testing.assert_array_equal(ours, theirs, value.name)


def check(seed, tally):
    """Whatever the host does with a model, the provider must do too."""
    drawn = random_onnx.draw(seed)
    model, outputs = drawn.finish()

    def create(session, **choices):
        return session(model.SerializeToString(), options(seed, **choices), enable_fallback=0)

    def compare(results, wanted, feed):
        for i, value in enumerate(outputs):
            try:
                assert_within(results[i], wanted[i], value)
            except AssertionError:
                # The host's own fusions are not all faithful.
                as_written = create(onnxruntime.InferenceSession, optimizes=False).run(None, feed)
                assert_within(results[i], as_written[i], value)
                tally["only as written"] += 1

    tally["calls"] += len(drawn.feeds)
    try:
        host = create(onnxruntime.InferenceSession)
    except Exception:
        return
    ours = create(plugin.InferenceSession)
    for part in ours.get_provider_graph_assignment_info():
        tally["nodes"] += len(part.get_nodes())
        tally["taken"] += len(part.get_nodes()) * (part.ep_name == plugin.get_ep_name())
    for call, feed in enumerate(drawn.feeds):
        try:
            wanted = host.run(None, feed)
        except Exception:
            continue
        tally["compared"] += 1
        try:
            compare(ours.run(None, feed), wanted, feed)
        except Exception as error:
            shapes = {name: array.shape for name, array in feed.items()}
            raise AssertionError(
                f"{error}\ncall {call}: {shapes}\n{onnx.printer.to_text(model)}"
            ) from None


def test_random_models_agree_with_the_host(pytestconfig):
    first, tally, failures = pytestconfig.getoption("seed"), collections.Counter(), {}
    for seed in range(first, first + (pytestconfig.getoption("cases") or 1000)):
        try:
            check(seed, tally)
        except Exception as error:
            failures[seed] = str(error)
    print(dict(tally))
    assert (
        not failures
    ), f"Seeds {list(failures)} fail. The shortest: {min(failures.values(), key=len)}"
    if tally["calls"] >= 1000:
        assert tally["compared"] > 0.6 * tally["calls"]
        assert tally["taken"] > 0.5 * tally["nodes"]
