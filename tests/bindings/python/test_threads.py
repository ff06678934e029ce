import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import jitkern as jk
import numpy as np
import pytest
from support import assert_close, normal


def run_script(text):
    prelude = "import os, threading, numpy as np, jitkern as jk\n"
    prelude += "x = np.ones((512, 1024), np.float32)\n"
    done = subprocess.run(
        [sys.executable, "-c", prelude + text], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.fixture(params=["operator", "Linear", "attention"])
def work(request):
    x = normal(4, 256, 256)
    if request.param == "Linear":
        layer = jk.Linear(x[0])
        return lambda: layer(x)
    return lambda: jk.softmax(x) if request.param == "operator" else jk.attention(x, x, x)


def test_count_changes_no_bit(work):
    wanted = work()
    for count in 1, 3:
        jk.set_threads(count)
        assert jk.get_threads() == count
        np.testing.assert_array_equal(work(), wanted)


def test_gil_is_released(work):
    work()
    released = threading.Event()
    go = threading.Lock()
    go.acquire()
    other = threading.Thread(target=lambda: go.acquire() and released.set())
    interval = sys.getswitchinterval()
    # No thread can now take the GIL from another.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.release()
        assert any(work() is not None and released.is_set() for _ in range(500))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_many_callers():
    function = jk.fuse(lambda x, factor: jk.tanh(x) * factor)
    x = normal(256, 512)

    def call(i):
        jk.set_threads(1 + i % 2)
        assert_close(function(x, i % 5), np.tanh(x) * (i % 5))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(call, range(24)))


@pytest.mark.parametrize("count", [0, -1, 10**6])
def test_bad_count(count):
    with pytest.raises(ValueError, match=str(count)):
        jk.set_threads(count)
    assert jk.get_threads() == 2


def test_threads_start_when_needed_and_again_after_fork():
    run_script(f"""
import warnings
warnings.simplefilter("ignore", DeprecationWarning)
assert jk.get_threads() == {len(os.sched_getaffinity(0))}

def started_by(call):
    before = len(os.listdir("/proc/self/task"))
    assert (call() == 1 / 1024).all()
    return len(os.listdir("/proc/self/task")) - before

jk.set_threads(3)
assert started_by(lambda: jk.softmax(x[0])) == 0
assert started_by(lambda: jk.softmax(x)) == 2
if os.fork() == 0:
    os._exit(started_by(lambda: jk.softmax(x)))
assert os.waitstatus_to_exitcode(os.wait()[1]) == 2
assert started_by(lambda: jk.softmax(x)) == 0
""")


def test_exit_while_a_daemon_thread_works():
    run_script("""
started = threading.Event()

def work():
    while True:
        jk.softmax(x)
        started.set()

threading.Thread(target=work, daemon=True).start()
started.wait()
""")
