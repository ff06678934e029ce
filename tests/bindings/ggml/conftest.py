"""JITKERN_LLAMA is the prefix of the llama.cpp that these tests load the plugin into."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import pytest
from ggml_host import PREFIX, start


def in_another_process(plugin):
    # conda-forge's build needs the C++ runtime that lies beside it.
    os.environ["LD_LIBRARY_PATH"] = str(PREFIX / "lib")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        process.submit(start, plugin).result()
        del os.environ["LD_LIBRARY_PATH"]
        yield lambda function, *arguments: process.submit(function, *arguments).result()


@pytest.fixture(scope="session")
def ours():
    """Calls a function where ggml has the plugin."""
    yield from in_another_process(True)


@pytest.fixture(scope="session")
def theirs():
    yield from in_another_process(False)
