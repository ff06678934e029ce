"""ONNX's own operator tests. Whatever the provider takes must be right."""

import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases
from onnx_support import is_whole, plain, session
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

ROOT = Path(__file__).parents[3]
SOURCES = "".join(path.read_text() for path in (ROOT / "bindings/onnxruntime").glob("*.cc"))
TAKEN = set(re.findall(r'\{"((?:com\.microsoft\.)?[A-Z]\w*)", [A-Z]', SOURCES))
# The host replaces these before the provider sees them.
REPLACED = {"CastLike", "Constant", "Size"}
# Their cases have a shape that depends on an input's values.
SHAPED_BY_VALUES = {"ConstantOfShape", "Range"}
# The newest that the host loads. Later cases mostly add types, and run as this one.
HOST_OPSET = max(schema.since_version for schema in get_all_operator_schema() if not schema.domain)


def with_constants(model, inputs):
    """Weights, shapes and axes are constants in real models, and so are they here."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    for declared, array in list(zip(model.graph.input, inputs, strict=True))[1:]:
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, declared.name))
    del model.graph.input[1:]
    return model


def as_array(value):
    is_tensor = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_tensor else np.asarray(value)


def check(case, model, inputs, expected):
    """Returns whether the provider took all of it. It may fail only where the host does too."""
    try:
        own = session(model.SerializeToString(), whole=False)
    except Exception:
        with pytest.raises(Exception):  # noqa: B017
            plain(model.SerializeToString())
        return False
    if not is_whole(own):
        return False
    feed = {i.name: array for i, array in zip(model.graph.input, inputs, strict=False)}
    if any(array.dtype.kind == "V" for array in (*inputs, *expected)):
        return False  # the host's Python interface has no bfloat16
    for result, wanted in zip(own.run(None, feed), expected, strict=True):
        # The expected values of float16 cases were rounded after each step.
        rtol = max(case.rtol, 4e-3) if wanted.dtype == np.float16 else case.rtol
        np.testing.assert_allclose(result, wanted, rtol, case.atol, err_msg=case.name, strict=True)
    return True


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return collect_testcases()


def test_none_is_wrong(cases):
    passed, wrong = set(), []
    for case in cases:
        types = {node.op_type for node in case.model.graph.node}
        tensors = all(i.type.HasField("tensor_type") for i in case.model.graph.input)
        if not tensors or not types <= TAKEN | REPLACED:
            continue
        # Written out, log(1 + tiny) is 0 on any provider.
        if re.search("small_log_probability.*expanded", case.name):
            continue
        for opset in case.model.opset_import:
            opset.version = min(opset.version, HOST_OPSET)
        inputs, expected = ([*map(as_array, part)] for part in case.data_sets[0])
        try:
            if check(case, case.model, inputs, expected) | (
                len(inputs) > 1
                and check(case, with_constants(case.model, inputs), inputs, expected)
            ):
                passed |= types if len(types) == 1 else set()
        except Exception as error:
            wrong.append(f"{case.name}: {' '.join(str(error).split())[:300]}")
    assert not wrong, "\n".join(wrong)
    standard = {name for name in TAKEN if onnx.defs.has(name)}
    assert standard - passed <= REPLACED | SHAPED_BY_VALUES


def test_the_docs_list_what_is_taken():
    page = (ROOT / "docs/onnxruntime.md").read_text()
    table = page[page.index("## Operators") :].split("\n\n")[2]
    cells = [line.split("|")[2] for line in table.splitlines()[2:]]
    listed = {name for cell in cells for name in re.findall(r"`(\w+)`", cell)}
    assert listed == {name.split(".")[-1] for name in TAKEN}
