"""Keeping Python's bytecode valid for the files that it was made from, and for no others.

Bytecode records its source's time. Stored files all have `PINNED_TIME`, a task's own test files have
`TESTS_TIME`, and a patched file has the present time, so it never matches what was compiled before.
"""

import re

from swe_eval.trees import File
from swe_eval_envs.layers.pool import PINNED_TIME

TESTS_TIME = PINNED_TIME + 2

_CACHED = re.compile(r"(.*/)__pycache__/([^/.]+)\.[^/]+\.pyc")
_FIRST_WITH_FLAGS = 3392
"""The magic number from which a word of flags stands before the time (PEP 552)."""


def source_of(path: str) -> str | None:
    cached = _CACHED.fullmatch(path)
    return f"{cached[1]}{cached[2]}.py" if cached else None


def _time_offset(path: str, content: bytes) -> int:
    # pytest kept the older header in the files that it rewrites, up to version 6.1.
    flagged = int.from_bytes(content[:2], "little") >= _FIRST_WITH_FLAGS
    return (
        8 if flagged and ("pytest" not in path.rpartition("/")[2].lower() or content[4:8] == bytes(4)) else 4
    )


def made_from_stored_source(path: str, file: File) -> bool:
    """Whether this is the bytecode of a file that neither a patch nor the run itself had changed."""
    offset = _time_offset(path, file.content)
    recorded = int.from_bytes(file.content[offset : offset + 4], "little")
    return source_of(path) is not None and file.kind != "link" and recorded in (PINNED_TIME, TESTS_TIME)


def pinned(path: str, file: File) -> File:
    """The file as it is stored: bytecode gets the time that its source is about to get."""
    offset = _time_offset(path, file.content)
    if source_of(path) is None or file.kind == "link" or any(file.content[4:offset]):
        return file
    return File(file.content[:offset] + PINNED_TIME.to_bytes(4, "little") + file.content[offset + 4 :])
