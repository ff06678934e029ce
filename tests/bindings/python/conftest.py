import jitkern as jk
import pytest
import support


def pytest_addoption(parser):
    parser.addoption("--cases", type=int, help="how many cases each differential test draws")
    parser.addoption("--seed", type=int, default=0, help="the number of the first case")


@pytest.fixture(autouse=True)
def same_start():
    support.reseed()
    jk.set_threads(2)
