"""The examples in the documentation, the types, and the stable ABI."""

import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import jitkern as jk
import nanobind
import numpy as np
import pytest

ROOT = Path(__file__).parents[3]


def examples(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    return "\n".join(blocks)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_examples_run(page):
    exec(compile(examples(page), page, "exec"), {})


def test_types(tmp_path):
    """An ignore that is not needed is an error too, so the stubs must catch these mistakes."""
    (tmp_path / "user.py").write_text(
        examples("README.md")
        + "jk.layer_norm(1, eps=1)  # type: ignore[call-arg]\n"
        + "jk.set_threads('2')  # type: ignore[arg-type]\n"
        + "jk.no_such_operator  # type: ignore[attr-defined]\n"
    )
    package = Path(jk.__file__).parent
    flags = ["--warn-unused-ignores", "--disallow-untyped-defs", "--cache-dir=/dev/null"]
    flags.append("--disable-error-code=import-untyped")  # onnxruntime has no types
    command = [sys.executable, "-m", "mypy", *flags, "user.py", package]
    subprocess.run(command, cwd=tmp_path, check=True)


def test_the_sources_keep_to_the_limited_api():
    """The wheel for 3.12 and later needs that. nanobind's split mode checks it on any Python."""
    folders = [sysconfig.get_path("include"), nanobind.include_dir(), np.get_include()]
    version = min(sys.hexversion & 0xFFFF0000, 0x030C0000)
    flags = [
        "-std=c++20",
        "-fsyntax-only",
        f"-DPy_LIMITED_API={version}",
        "-DNB_BACKEND_MODULE=any",
    ]
    flags += [f"-I{folder}" for folder in (*folders, ROOT / "jit/include")]
    subprocess.run(["c++", *flags, *ROOT.glob("bindings/python/src/*.cc")], check=True)


def test_version_and_isa():
    header = (ROOT / "jit/include/jitkern/version.h").read_text()
    assert jk.__version__ == ".".join(re.findall(r"VERSION_[A-Z]+ (\d+)", header))
    assert jk.isa() in ("scalar", "avx2", "avx512")
