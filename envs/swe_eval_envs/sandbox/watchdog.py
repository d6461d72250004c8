"""Measuring a running sandbox from outside, through its own /proc."""

import os
import re
from contextlib import suppress
from pathlib import Path

from swe_eval.protocols import Limits, Stop

_MIB = 2**20


def exceeded(first_process: int, limits: Limits) -> Stop | None:
    """The limit that a sandbox has passed, if any."""
    root = f"/proc/{first_process}/root"
    try:
        # Until bubblewrap has finished, the root is still the host's.
        if os.readlink(f"/proc/{first_process}/exe").endswith("/bwrap"):
            return None
        disk = os.statvfs(root)
        processes = [f"{root}/proc/{name}" for name in os.listdir(f"{root}/proc") if name.isdigit()]
    except OSError:
        return None
    if (disk.f_blocks - disk.f_bfree) * disk.f_frsize > limits.written_mb * _MIB:
        return "too_much_written"
    threads = resident = 0
    for process in processes:
        with suppress(OSError, IndexError):
            fields = Path(process, "stat").read_bytes().rpartition(b")")[2].split()
            threads += int(fields[17])
            resident += int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
    if threads > limits.processes:
        return "too_many_processes"
    # Resident sizes count shared pages many times. The exact figure is slow, so it only confirms.
    if resident > limits.memory_mb * _MIB and sum(map(_own_share, processes)) > limits.memory_mb * _MIB:
        return "out_of_memory"
    return None


def _own_share(process: str) -> int:
    try:
        found = re.search(rb"^Pss:\s+(\d+)", Path(process, "smaps_rollup").read_bytes(), re.MULTILINE)
    except OSError:
        return 0
    return int(found[1]) * 1024 if found else 0
