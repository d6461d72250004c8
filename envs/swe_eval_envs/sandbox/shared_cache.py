"""The folder that a repository's builds share: the one place on disk that a sandbox can write."""

import fcntl
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from swe_eval.store import write_atomically

MOST_MB = 4096
_MEASURE_EVERY_SEC = 60
_MEASURE_A_LONG_STEP_EVERY_SEC = 4


class SharedCache:
    def __init__(self, folder: Path, most_mb: int = MOST_MB) -> None:
        self.folder, self._most = folder, most_mb * 2**20
        self._note = folder.with_name(f".{folder.name}.size")
        self._looked = time.monotonic()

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
        if time.monotonic() - self._looked < _MEASURE_A_LONG_STEP_EVERY_SEC:
            return self._exceeds(self._most)
        size, self._looked = self._measure(), time.monotonic()
        return size > self._most

    def _exceeds(self, limit: int) -> bool:
        """Measuring is slow, so the last measurement stands until the disk's free space makes it doubtful."""
        with suppress(OSError, ValueError):
            size, free, when = map(float, self._note.read_text().split())
            may_have_grown = max(0, free - shutil.disk_usage(self.folder).free)
            if size + may_have_grown <= limit and time.time() - when < _MEASURE_EVERY_SEC:
                return False
        return self._measure() > limit

    def _measure(self) -> int:
        free = shutil.disk_usage(self.folder).free
        done = _run("du", "-sk", self.folder)
        # A build can make a folder that not even its owner may list, and that could hold anything.
        hidden = b"Permission denied" in done.stderr
        size = self._most + 1 if hidden else 1024 * int(done.stdout.partition(b"\t")[0] or 0)
        write_atomically(self._note, f"{size} {free} {time.time()}".encode())
        return size

    def _make_room(self, lock: int) -> None:
        if self._exceeds(self._most // 2):
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _run("chmod", "-R", "u+rwX", self.folder)
                _run("find", self.folder, "-mindepth", "1", "-delete")
                self._measure()


def _run(*command: str | Path) -> "subprocess.CompletedProcess[bytes]":
    return subprocess.run(command, capture_output=True, env={"PATH": os.defpath})
