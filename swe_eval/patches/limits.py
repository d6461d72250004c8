"""How large a patch may be, and how much work it may cause."""

from swe_eval.errors import PatchError

MAX_PATCH_BYTES = 64 * 2**20
MAX_PATCH_LINES = 2_000_000
MAX_FILES = 50_000
MAX_HUNKS = 200_000
MAX_HANDLED_BYTES = 256 * 2**20
"""For the files that one patch reads and unpacks, in all."""
MAX_HANDLED_LINES = 20_000_000
MAX_SEARCHED_BYTES = 1024 * 2**20
"""For the searches that one patch's shifted hunks cause, in all."""


def check_size(patch: bytes) -> None:
    if len(patch) > MAX_PATCH_BYTES:
        raise PatchError(f"the patch is over the limit of {MAX_PATCH_BYTES >> 20} MiB")
    if patch.count(b"\n") > MAX_PATCH_LINES:
        raise PatchError(f"the patch is over the limit of {MAX_PATCH_LINES:,} lines")
    if patch.count(b"\n@@") > MAX_HUNKS:
        raise PatchError(f"the patch is over the limit of {MAX_HUNKS:,} hunks")


class Budget:
    """A small patch can ask for endless work, by copying a large file again and again or by unpacking one."""

    def __init__(self) -> None:
        self._bytes = self._lines = self._searched = 0

    def handle(self, size: int, lines: int = 0) -> None:
        self._bytes += size
        self._lines += lines
        if self._bytes > MAX_HANDLED_BYTES or self._lines > MAX_HANDLED_LINES:
            raise PatchError(
                f"the patched files are over the limit of {MAX_HANDLED_BYTES >> 20} MiB "
                f"and {MAX_HANDLED_LINES:,} lines in all"
            )

    def search(self, size: int) -> None:
        self._searched += size
        if self._searched > MAX_SEARCHED_BYTES:
            raise PatchError(f"takes the search for shifted hunks over {MAX_SEARCHED_BYTES >> 20} MiB")
