"""The folder that a repository's builds share: the one place on disk that a sandbox can write."""

import fcntl
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

MOST_MB = 4096
_MEASURE_EVERY_SEC = 2


class SharedCache:
    def __init__(self, folder: Path, most_mb: int = MOST_MB) -> None:
        self.folder, self._most = folder, most_mb * 2**20
        self._size = self._free = 0
        self._measured = 0.0

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Whoever finds it more than half full, and nobody else in it, empties it."""
        # Not on the folder itself, which code in the sandbox could lock too.
        with open(self.folder.with_name(f".{self.folder.name}.lock"), "a") as lock:
            self._make_room(lock.fileno())
            fcntl.flock(lock, fcntl.LOCK_SH)
            try:
                yield
            finally:
                self._make_room(lock.fileno())

    def is_overfull(self) -> bool:
        """Measuring is slow, so the disk's free space says when it is urgent."""
        may_have_grown = self._free - shutil.disk_usage(self.folder).free
        if self._size + may_have_grown > self._most or time.monotonic() - self._measured > _MEASURE_EVERY_SEC:
            self._measure()
        return self._size > self._most

    def _measure(self) -> None:
        self._free = shutil.disk_usage(self.folder).free
        done = _run("du", "-sk", self.folder)
        # A build can make a folder that not even its owner may list, and that could hold anything.
        hidden = b"Permission denied" in done.stderr
        self._size = self._most + 1 if hidden else 1024 * int(done.stdout.partition(b"\t")[0] or 0)
        self._measured = time.monotonic()

    def _make_room(self, lock: int) -> None:
        self._measure()
        if self._size > self._most // 2:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _run("chmod", "-R", "u+rwX", self.folder)
                _run("find", self.folder, "-mindepth", "1", "-delete")
                self._measure()


def _run(*command: str | Path) -> "subprocess.CompletedProcess[bytes]":
    return subprocess.run(command, capture_output=True, env={"PATH": os.defpath})
