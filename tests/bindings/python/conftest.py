import jitkern as jk
import pytest
import support


@pytest.fixture(autouse=True)
def same_start():
    support.reseed()
    jk.set_threads(2)
