"""Placing hunks in a file: where they say they go, or else in the only place where they fit.

`git apply` takes the nearest of several places without a word, which would be a guess.
"""

import io
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from swe_eval.errors import PatchError
from swe_eval.patches.limits import Budget
from swe_eval.patches.parse import Hunk

_Edit = tuple[int, int, list[bytes]]
"""A run of old lines, and what replaces it."""


class _SeveralPlaces(PatchError):
    pass


def apply_hunks(
    content: bytes, hunks: list[Hunk], repairs: list[str], budget: Budget, *, nearest: bool
) -> bytes:
    """New content. With `nearest`, a hunk that fits in several places goes where git would put it."""
    if not hunks:
        return content
    budget.handle(len(content), content.count(b"\n"))
    file = _File(content, repairs, budget, nearest)
    edits: list[_Edit] = []
    waiting = list(enumerate(hunks, 1))
    # A hunk that fits in several places waits until the others have shown how far the file has shifted.
    for last_try in (False, True):
        trying, waiting = waiting, []
        for number, hunk in trying:
            try:
                edits += file.edits(hunk, follow_others=last_try)
            except PatchError as error:
                if last_try or not isinstance(error, _SeveralPlaces):
                    raise PatchError(f"hunk {number} {error}") from None
                waiting.append((number, hunk))
    pieces: list[bytes] = []
    done = 0
    previous = None
    for start, end, added in sorted(edits, key=lambda edit: edit[:2]):
        if start < done or (start, end) == previous:
            raise PatchError("two hunks change the same lines")
        pieces += file.lines[done:start] + added
        done, previous = end, (start, end)
    pieces += file.lines[done:]
    if not all(piece.endswith(b"\n") for piece in islice(pieces, max(len(pieces) - 1, 0))):
        raise PatchError("a hunk puts lines after the end of the file")
    return b"".join(pieces)


class _File:
    def __init__(self, content: bytes, repairs: list[str], budget: Budget, nearest: bool) -> None:
        self.content, self.repairs, self.budget, self.nearest = content, repairs, budget, nearest
        self.lines = io.BytesIO(content).readlines()
        self.crlf = 0 < content.count(b"\r\n") == content.count(b"\n")
        self.shifts: set[int] = set()

    def edits(self, hunk: Hunk, *, follow_others: bool) -> list[_Edit]:
        lines = self._in_own_endings(self._whole(hunk), self.repairs)
        if hunk.start is None or not self._fits(_old(lines), hunk.start):
            lines = self._with_own_last_line(lines)
        at = self._place(lines, hunk.start, follow_others)
        if hunk.start is not None and not follow_others:
            self.shifts.add(at - hunk.start)
        edits: list[_Edit] = []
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

    def _whole(self, hunk: Hunk) -> list[bytes]:
        """The hunk with its doubtful lines, if the file shows that they belong to it."""
        if not hunk.doubtful:
            return hunk.lines
        longer = hunk.lines + hunk.doubtful
        fits = next(self._places(_old(self._in_own_endings(longer, []))), None) is not None
        if fits and any(line[:1] != b"+" and line[1:].strip() for line in hunk.doubtful):
            self.repairs.append("recounted a hunk")
            return longer
        if fits:
            raise PatchError("is followed by lines that may or may not belong to it")
        self.repairs.append("left out text that follows a hunk")
        return hunk.lines

    def _in_own_endings(self, lines: list[bytes], repairs: list[str]) -> list[bytes]:
        if not self.crlf or not any(line[-1:] == b"\n" and line[-2:] != b"\r\n" for line in _old(lines)):
            return lines
        repairs.append("gave a hunk the CRLF line endings of its file")
        return [line[:-1].removesuffix(b"\r") + b"\r\n" if line.endswith(b"\n") else line for line in lines]

    def _with_own_last_line(self, lines: list[bytes]) -> list[bytes]:
        """A hunk that reaches a last line with no newline, and forgets to say so, is made to say so."""
        old = _old(lines)
        ending = b"\r\n" if self.crlf else b"\n"
        tail = self.lines[-len(old) :]
        if not old or not tail or self.content.endswith(b"\n") or [*tail[:-1], tail[-1] + ending] != old:
            return lines
        if next(self._places(old), None) is not None:
            return lines
        self.repairs.append("added a missing 'No newline at end of file'")
        last = max(number for number, line in enumerate(lines) if line[:1] != b"+")
        kept = [b"+" + old[-1]] if lines[last][:1] == b" " else []
        added = kept + lines[last + 1 :]
        return [
            *lines[:last],
            b"-" + tail[-1],
            *added[:-1],
            *(end.removesuffix(ending) for end in added[-1:]),
        ]

    def _place(self, lines: list[bytes], stated: int | None, follow_others: bool) -> int:
        old = _old(lines)
        if not old:
            if self.lines and (stated is None or stated > len(self.lines)):
                raise PatchError("has no context, and no line number within the file")
            return stated if self.lines and stated else 0
        # For git, a hunk with context before it and none after it belongs at the end of the file.
        end = len(self.lines) - len(old)
        if self.nearest and lines[0][:1] == b" " != lines[-1][:1] and self._fits(old, end):
            return end
        if stated is not None and self._fits(old, stated):
            return stated
        places = list(islice(self._places(old), None if self.nearest else 2))
        if not places:
            raise PatchError("does not match the file" + ("" if stated is None else f" at line {stated + 1}"))
        self.repairs.append("moved a hunk to the lines that it matches")
        if self.nearest:
            return min(places, key=lambda place: (abs(place - (stated or 0)), -place))
        if len(places) == 1:
            return places[0]
        if follow_others and stated is not None:
            self.budget.search(64 * len(self.shifts) * len(old))
            if len(led := [stated + shift for shift in self.shifts if self._fits(old, stated + shift)]) == 1:
                return led[0]
        raise _SeveralPlaces(
            f"is not at its stated line, and fits at both line {places[0] + 1} and {places[1] + 1}"
        )

    def _fits(self, old: list[bytes], place: int) -> bool:
        return place >= 0 and self.lines[place : place + len(old)] == old

    @cached_property
    def _text(self) -> bytes:
        return b"\n" + self.content

    def _places(self, old: list[bytes]) -> Iterator[int]:
        text, wanted = self._text, b"\n" + b"".join(old)
        self.budget.search(len(text))
        line, counted_to, offset = 0, 0, -1
        while (offset := text.find(wanted, offset + 1)) >= 0:
            self.budget.search(len(wanted) + 256)
            line += text.count(b"\n", counted_to, offset)
            counted_to = offset
            if self._fits(old, line):
                yield line


def _old(lines: list[bytes]) -> list[bytes]:
    return [line[1:] for line in lines if line[:1] != b"+"]
