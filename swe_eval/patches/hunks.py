"""Placing hunks in a file: where they say they go, or else in the only place where they fit.

`git apply` takes the nearest of several places without a word, which would be a guess.
"""

import io
from itertools import accumulate

from swe_eval.errors import PatchError
from swe_eval.patches.parse import Hunk


def apply_hunks(content: bytes, hunks: list[Hunk], repairs: list[str], *, nearest: bool) -> bytes:
    """New content. With `nearest`, a hunk that fits in several places goes to the closest."""
    file = _File(content, nearest)
    edits: list[tuple[int, int, list[bytes]]] = []
    for number, hunk in enumerate(hunks, 1):
        try:
            edits += file.edits(hunk, repairs)
        except PatchError as error:
            raise PatchError(f"hunk {number} {error}") from None
    pieces: list[bytes] = []
    done = 0
    for start, end, added in sorted(edits, key=lambda edit: edit[:2]):
        if start < done:
            raise PatchError("two hunks change the same lines")
        pieces += file.lines[done:start] + added
        done = end
    pieces += file.lines[done:]
    if not all(piece.endswith(b"\n") for piece in pieces[:-1]):
        raise PatchError("a hunk puts lines after the end of the file")
    return b"".join(pieces)


class _File:
    def __init__(self, content: bytes, nearest: bool) -> None:
        self.lines = io.BytesIO(content).readlines()
        self.nearest = nearest
        self.crlf = 0 < content.count(b"\r\n") == content.count(b"\n")
        self.text = b"\n" + content
        self.line_at: dict[int, int] = {}

    def edits(self, hunk: Hunk, repairs: list[str]) -> list[tuple[int, int, list[bytes]]]:
        """Runs of old lines, each with what replaces it."""
        lines = hunk.lines
        if hunk.doubtful and self._places(_old(self._in_own_endings(lines + hunk.doubtful, []))):
            if not any(line[:1] != b"+" and line[1:].strip() for line in hunk.doubtful):
                raise PatchError("is followed by lines that may or may not belong to it")
            lines = lines + hunk.doubtful
            repairs.append("recounted a hunk")
        lines = self._in_own_endings(lines, repairs)
        at = self._place(_old(lines), hunk.start, repairs)
        edits: list[tuple[int, int, list[bytes]]] = []
        in_run = False
        for line in lines:
            if line[:1] != b" ":
                start, _, added = edits.pop() if in_run else (at, at, [])
                if line[:1] == b"+":
                    added.append(line[1:])
                edits.append((start, at + (line[:1] == b"-"), added))
            in_run = line[:1] != b" "
            at += line[:1] != b"+"
        return edits

    def _in_own_endings(self, lines: list[bytes], repairs: list[str]) -> list[bytes]:
        if not self.crlf or not any(
            line.endswith(b"\n") and not line.endswith(b"\r\n") for line in _old(lines)
        ):
            return lines
        repairs.append("gave a hunk the CRLF line endings of its file")
        return [line[:-1].removesuffix(b"\r") + b"\r\n" if line.endswith(b"\n") else line for line in lines]

    def _place(self, old: list[bytes], stated: int | None, repairs: list[str]) -> int:
        if not old:
            if self.lines and (stated is None or stated > len(self.lines)):
                raise PatchError("has no context, and no line number within the file")
            return stated if self.lines and stated else 0
        if stated is not None and self.lines[stated : stated + len(old)] == old:
            return stated
        places = self._places(old)
        if not places:
            raise PatchError(
                "does not match the file" + (f" at line {stated + 1}" if stated is not None else "")
            )
        if len(places) > 1 and not self.nearest:
            raise PatchError(
                f"is not at its stated line, and fits at both line {places[0] + 1} and {places[1] + 1}"
            )
        repairs.append("moved a hunk to the lines that it matches")
        return min(places, key=lambda place: (abs(place - (stated or 0)), -place))

    def _places(self, old: list[bytes]) -> list[int]:
        if not self.line_at:
            self.line_at = {
                offset: number for number, offset in enumerate(accumulate(map(len, self.lines), initial=0))
            }
        wanted = b"\n" + b"".join(old)
        places: list[int] = []
        offset = -1
        while (offset := self.text.find(wanted, offset + 1)) >= 0 and (self.nearest or len(places) < 2):
            if self.lines[(line := self.line_at[offset]) : line + len(old)] == old:
                places.append(line)
        return places


def _old(lines: list[bytes]) -> list[bytes]:
    return [line[1:] for line in lines if line[:1] != b"+"]
