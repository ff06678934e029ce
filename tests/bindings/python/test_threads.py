import ctypes
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import jitkern as jk
import numpy as np
import pytest
from jitkern._cpus import usable_cpus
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
assert jk.get_threads() == {usable_cpus()}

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


def test_runs_on_the_threads_that_the_system_allows():
    run_script("""
import resource
y = np.empty_like(x)
jk.set_threads(1)
jk.neg(x, out=y)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (30 << 20),) * 2)
jk.set_threads(1000)
for _ in range(3):
    y[...] = 0
    assert jk.neg(x, out=y).max() == -1
assert len(os.listdir("/proc/self/task")) < 1000
jk.set_threads(1)
""")


def test_workers_take_the_callers_float_modes():
    libm, environment = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    x = np.full(1 << 22, 1e-20, np.float32)

    def subnormals():
        return [np.count_nonzero(jk.mul(x, x).view(np.int32)) for _ in range(8)]

    assert subnormals() == [x.size] * 8
    libm.fegetenv(environment)
    usual = environment[7]
    try:
        environment[7] |= 0x8040  # MXCSR's two bits that flush subnormals to zero
        libm.fesetenv(environment)
        assert subnormals() == [0] * 8
    finally:
        environment[7] = usual
        libm.fesetenv(environment)
    assert subnormals() == [x.size] * 8


V1 = {"cpu/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("membership", "files", "count"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/", {"cpu.max": "9900000 100000"}, 64),
        ("0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "250000 100000"}, 3),
        ("0::/a", {"b/cpu.max": "100000 100000"}, 64),
        ("3:cpuset:/\n2:cpu,cpuacct:/docker/id", V1 | {"cpu/cpu.cfs_quota_us": "400000"}, 4),
        ("1:cpu:/", V1 | {"cpu/cpu.cfs_quota_us": "-1"}, 64),
        (None, {}, 64),
    ],
)
def test_default_count_keeps_to_the_quota(membership, files, count, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64))
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | {"proc/self/cgroup": membership} if membership else {}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert usable_cpus(tmp_path) == count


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
