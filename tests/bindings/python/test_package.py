"""The examples in the documentation, and the types."""

import re
import subprocess
import sys
from pathlib import Path

import jitkern as jk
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


def test_version_and_isa():
    header = (ROOT / "jit/include/jitkern/version.h").read_text()
    assert jk.__version__ == ".".join(re.findall(r"VERSION_[A-Z]+ (\d+)", header))
    assert jk.isa() in ("scalar", "avx2", "avx512")
