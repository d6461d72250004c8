"""How much memory this machine has, so that default limits suit it."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def share_of_memory_mb(share: float, most: int) -> int:
    """In steps of 256 MiB, since limits are in cache keys and the total varies a little between boots."""
    return min(most, max(1, int(share * _memory() / 2**28)) * 256)


@cache
def _memory() -> int:
    if not hasattr(os, "sysconf"):
        return 2**40
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(path).read_text()))
    return min(sizes)
