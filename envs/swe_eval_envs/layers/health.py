"""Noticing that a layer on disk has been damaged, before a failure is blamed on the code that ran on it."""

import os
import subprocess
import threading
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from swe_eval_envs.layers.pool import EMPTY_BLOB, PINNED_TIME, DamagedCache

if TYPE_CHECKING:
    from swe_eval_envs.layers.layer import Layer

_TRUSTED_FOR_SEC = 10
_in_background = threading.Lock()


class Inspection:
    """Of the layers under one run. It starts beside the run, on CPU time that nothing else wants."""

    def __init__(self, stack: Sequence["Layer"]) -> None:
        self._since = time.monotonic() - _TRUSTED_FOR_SEC
        self._inodes = {layer: _inode(layer) for layer in stack}

    def start(self) -> None:
        if self._unchecked() and _in_background.acquire(blocking=False):
            threading.Thread(target=self._get_ahead, daemon=True).start()

    def finish(self) -> None:
        """After a failed run: discard each damaged layer, so that it is made again, and raise `DamagedCache`."""
        damaged = [layer for layer in self._unchecked() if not _is_sound(layer)]
        for layer in damaged:
            layer.discard()
        # Another run may have noticed first.
        if damaged or any(_inode(layer) != inode for layer, inode in self._inodes.items()):
            raise DamagedCache("a part of the environment was damaged on disk, and has to be made again")

    def _unchecked(self) -> list["Layer"]:
        return [
            each for each in self._inodes if each.layers.sound_at.get(each.name, self._since) <= self._since
        ]

    def _get_ahead(self) -> None:
        try:
            with suppress(Exception):
                for layer in self._unchecked():
                    _is_sound(layer, "nice", "-n", "19")
        finally:
            _in_background.release()


def _inode(layer: "Layer") -> int | None:
    with suppress(OSError):
        return os.stat(layer.place).st_ino
    return None


def _is_sound(layer: "Layer", *launcher: str) -> bool:
    """Any write shows in a file's time. The first listing that fits the manifest seals the sizes and modes."""
    began, store = time.monotonic(), layer.layers.store
    command = [*launcher, "find", str(layer.place), "!", "-type", "d", "-printf", r"%y %Ts %s %m %P\0"]
    done = subprocess.run(command, capture_output=True, env={"PATH": os.defpath}, process_group=0)
    # A link has the time at which it was laid out.
    lines = sorted(
        b"l 0 " + line.split(b" ", 2)[2] if line.startswith(b"l") else line
        for line in done.stdout.split(b"\0")[:-1]
    )
    seal = b"%d" % zlib.crc32(b"\0".join(lines))
    if (known := store.recall("seals", layer.name)) is None and _fits_manifest(layer, lines):
        store.remember("seals", layer.name, known := seal)
    if known == seal:
        layer.layers.sound_at[layer.name] = began
    return known == seal


def _fits_manifest(layer: "Layer", lines: Sequence[bytes]) -> bool:
    files = layer.files
    for line in lines:
        kind, modified, size, _, path = os.fsdecode(line).split(" ", 4)
        entry = files.get(path)
        if entry is None or (kind == "l") != (entry.kind == "link"):
            return False
        if kind != "l" and (modified != str(PINNED_TIME) or (size == "0") != (entry.blob == EMPTY_BLOB)):
            return False
    return len(lines) == len(files)
