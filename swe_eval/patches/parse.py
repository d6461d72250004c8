"""Reading a patch as people and models really write one, and noting each liberty taken."""

import re
from dataclasses import dataclass, field
from typing import Literal

from swe_eval.errors import PatchError
from swe_eval.patches.limits import MAX_FILES, check_size
from swe_eval.patches.names import is_dated_at_epoch, name_in_file_line, names_in_git_line, unquoted
from swe_eval.patches.transport import lines_of
from swe_eval.trees import KIND_OF_GIT_MODE, Kind

_HUNK = re.compile(rb"@@+ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d{1,9}(?:,(\d{1,9}))? *@@")
_GIT_HEADER = re.compile(
    rb"(old mode|new mode|new file mode|deleted file mode|rename from|rename to|copy from|copy to"
    rb"|similarity index|dissimilarity index|index) (.*)"
)
_OTHER_FORMATS = {
    b"*** Begin Patch": "the text is in the `*** Begin Patch` format, not a unified diff",
    b"<<<<<<< SEARCH": "the text holds search-and-replace blocks, not a unified diff",
    b"\n***************": "the text is a context diff, not a unified one",
    b"\\n@@ -": "the text holds no diff: its line breaks are written as \\n, so it was escaped twice",
}


@dataclass(slots=True)
class Hunk:
    start: int | None
    """The line of the old file at which it says it begins, counted from 0."""
    lines: list[bytes]
    """Each with its marker, and with its line ending if it has one."""
    doubtful: list[bytes] = field(default_factory=list)
    """Lines after its stated length and a blank line: more of the hunk, or prose."""


@dataclass(slots=True)
class Section:
    """What a patch does to one file. Names are as written, with any prefix; None where none is given."""

    old: str | None = None
    new: str | None = None
    adds: bool = False
    deletes: bool = False
    moves: Literal["rename", "copy"] | None = None
    kind: Kind | None = None
    hunks: list[Hunk] = field(default_factory=list)
    binary: list[bytes] | None = None
    """The lines of git's binary data; none for a stub that only says that the files differ."""
    old_blob: bytes = b""
    submodule: bool = False

    def has_only(self, marker: bytes) -> bool:
        return bool(self.hunks) and all(line[:1] == marker for hunk in self.hunks for line in hunk.lines)


def parse(patch: bytes, repairs: list[str]) -> list[Section]:
    """The sections of a patch. What had to be put right is added to `repairs`."""
    check_size(patch)
    sections = _Reader(lines_of(patch, repairs), repairs).sections()
    if not sections:
        known = (message for sign, message in _OTHER_FORMATS.items() if sign in patch)
        raise PatchError(next(known, "the text holds no diff"))
    return sections


class _Reader:
    def __init__(self, lines: list[bytes], repairs: list[str]) -> None:
        self.lines, self.at, self.repairs = lines, 0, repairs

    def peek(self, ahead: int = 0) -> bytes:
        return self.lines[self.at + ahead] if self.at + ahead < len(self.lines) else b"\0"

    def sections(self) -> list[Section]:
        sections: list[Section] = []
        hunk_may_go_on = False
        while self.at < len(self.lines):
            line = self.peek()
            if line.startswith(b"diff --git ") or self._at_file_names():
                sections.append(self._section())
                hunk_may_go_on = sections[-1].binary is None
                if len(sections) > MAX_FILES:
                    raise PatchError(f"the patch is over the limit of {MAX_FILES:,} files")
                continue
            if _HUNK.match(line):
                raise PatchError(f"the hunk at line {self.at + 1} is cut off from any file's header")
            if line.startswith(b"```") or line == b"-- ":
                hunk_may_go_on = False
            # A hunk that a bare line breaks in two must not be applied by half. "- " opens a list's item.
            elif hunk_may_go_on and re.match(rb"\+|-(?!--| \S|$)", line):
                raise PatchError(f"line {self.at + 1} looks like a change, but is outside any hunk")
            self.at += 1
        return sections

    def _at_file_names(self, then: bytes = b"@@") -> bool:
        return self.peek()[:4] == b"--- " and self.peek(1)[:4] == b"+++ " and self.peek(2).startswith(then)

    def _section(self) -> Section:
        section = Section()
        headers: dict[bytes, bytes] = {}
        if self.peek().startswith(b"diff --git "):
            section.old, section.new = names_in_git_line(self.peek()[11:])
            self.at += 1
            while header := _GIT_HEADER.fullmatch(self.peek()):
                headers[header[1]] = header[2]
                self.at += 1
        old_line = new_line = b""
        if self._at_file_names(then=b""):
            old_line, new_line = self.peek()[4:], self.peek(1)[4:]
            _take_names(name_in_file_line(old_line), name_in_file_line(new_line), section)
            self.at += 2
        _obey(headers, section)
        if self.peek().startswith(b"Binary files "):
            section.binary = []
            self.at += 1
        elif self.peek() == b"GIT binary patch":
            section.binary = self._binary_data()
        while self.peek().startswith(b"@@"):
            section.hunks.append(self._hunk())
        section.adds |= is_dated_at_epoch(old_line) and section.has_only(b"+")
        section.deletes |= is_dated_at_epoch(new_line) and section.has_only(b"-")
        return section

    def _binary_data(self) -> list[bytes]:
        """The first block. A second one, for undoing the patch, is passed over like any other text."""
        self.at = start = self.at + 1
        if not self.peek().startswith((b"literal ", b"delta ")):
            raise PatchError(f"binary data is missing at line {self.at + 1}")
        while self.peek()[:1].isalpha() and not self.peek().startswith(b"diff "):
            self.at += 1
        return self.lines[start : self.at]

    def _hunk(self) -> Hunk:
        header = _HUNK.match(self.peek())
        self.at += 1
        stated = (int(header[2] or 1), int(header[3] or 1)) if header else None
        body: list[bytes] = []
        old = new = 0
        stated_end = 0 if stated == (0, 0) else None
        while (marker := (line := self.peek())[:1]) in b" +-\\" or line == b"\r":
            if marker == b"-":
                # Within the stated length, these lines are a removal, an addition and the next hunk.
                if self._at_file_names() and stated != (old + 1, new + 1):
                    break
                if line == b"-- " and self.peek(1)[:1].isdigit():  # The signature of `git format-patch`.
                    break
            body.append(line)
            self.at += 1
            old += marker not in (b"+", b"\\")
            new += marker not in (b"-", b"\\")
            if (old, new) == stated:
                stated_end = len(body)
        doubtful: list[bytes] = []
        rest = body[stated_end:]
        if stated_end is not None and not any(line[:1] in (b"+", b"-") for line in rest):
            body = body[:stated_end]
        elif stated_end is not None and not rest[0]:
            body, doubtful = body[:stated_end], _without_trailing_blanks(rest)
        else:
            body = _without_trailing_blanks(body)
            self.repairs.append("recounted a hunk")
        # A hunk with no old lines names the line before it.
        start = max(int(header[1]) - (header[2] != b"0"), 0) if header else None
        return Hunk(start, _with_endings(body), _with_endings(doubtful))


def _without_trailing_blanks(body: list[bytes]) -> list[bytes]:
    while body and not body[-1]:
        body.pop()
    return body


def _with_endings(body: list[bytes]) -> list[bytes]:
    lines: list[bytes] = []
    for line in body:
        if not line.startswith(b"\\"):
            # Editors strip the space that marks an empty line of context.
            lines.append((b" " + line if line in (b"", b"\r") else line) + b"\n")
        elif lines:
            lines[-1] = lines[-1].removesuffix(b"\n")
    return lines


def _take_names(old: str | None, new: str | None, section: Section) -> None:
    section.adds, section.deletes = old is None, new is None
    # Beside /dev/null, only the `diff --git` line shows whether the other name has a prefix.
    if not (old is None and new and new == section.new) and not (new is None and old and old == section.old):
        section.old, section.new = old, new


def _obey(headers: dict[bytes, bytes], section: Section) -> None:
    mode = (headers.get(b"new mode") or headers.get(b"new file mode") or b"").strip()
    if mode:
        section.kind = KIND_OF_GIT_MODE.get(mode, "file")
    blobs, _, same_mode = headers.get(b"index", b"").partition(b" ")
    section.old_blob = blobs.partition(b"..")[0]
    section.submodule = b"160000" in (mode, headers.get(b"deleted file mode"), same_mode)
    section.adds |= b"new file mode" in headers
    section.deletes |= b"deleted file mode" in headers
    verbs: tuple[Literal["rename", "copy"], ...] = ("rename", "copy")
    for verb in verbs:
        source, target = headers.get(f"{verb} from".encode()), headers.get(f"{verb} to".encode())
        if source and target:
            section.moves, section.old, section.new = verb, unquoted(source), unquoted(target)
