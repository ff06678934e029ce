"""How many CPUs the process may keep busy."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePath


def usable_cpus(root: Path = Path("/")) -> int:
    """Those that it may run on, within the quota of each cgroup that it is in."""
    counts = [len(os.sched_getaffinity(0))]
    for files in _quota_files(root):
        # A group may have no such files, or "max" or -1 for no quota.
        with contextlib.suppress(OSError, ValueError):
            quota, period = (int(word) for file in files for word in file.read_text().split())
            if quota > 0:
                counts.append(math.ceil(quota / period))
    return min(counts)


def _quota_files(root: Path) -> Iterator[list[Path]]:
    """For the process's groups and those above them, the files with a quota and its period."""
    try:
        memberships = os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines()
    except OSError:
        return
    mount = root / "sys/fs/cgroup"
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        own = PurePath(path.lstrip("/"))
        for group in own, *own.parents:
            if not controllers:
                yield [mount / group / "cpu.max"]
            elif "cpu" in controllers.split(","):
                yield [mount / "cpu" / group / f"cpu.cfs_{part}_us" for part in ("quota", "period")]
