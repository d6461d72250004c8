"""How much disk a store takes, with every file counted once however many links it has."""

import os
from contextlib import suppress
from pathlib import Path


class Meter:
    """A file counts towards the first path under which it is met. Files may vanish meanwhile."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._sizes: dict[str, int] = {}

    def size(self, path: str | Path) -> int:
        """The bytes on disk at and below a path. Links are not followed."""
        path = os.fspath(path)
        if path not in self._sizes:
            self._sizes[path] = self._measure(path)
        return self._sizes[path]

    def _measure(self, top: str) -> int:
        total = self._own(top)
        folders = [top] if os.path.isdir(top) and not os.path.islink(top) else []
        while folders:
            with suppress(OSError), os.scandir(folders.pop()) as children:
                for child in children:
                    if child.path in self._sizes:
                        total += self._sizes[child.path]
                    # A layer's folder is all links, which the listing alone gives away.
                    elif child.inode() not in self._seen:
                        total += self._own(child.path)
                        if child.is_dir(follow_symlinks=False):
                            folders.append(child.path)
        return total

    def _own(self, path: str) -> int:
        try:
            facts = os.lstat(path)
        except OSError:
            return 0
        if facts.st_ino in self._seen:
            return 0
        self._seen.add(facts.st_ino)
        return facts.st_blocks * 512 if hasattr(facts, "st_blocks") else facts.st_size


def in_units(size: int) -> str:
    return f"{size / 2**30:.1f} GiB" if size >= 2**30 else f"{size / 2**20:.1f} MiB"
